"""Each pen's days: how much its cows lay, said only as firmly as what was seen allows."""

from __future__ import annotations

import itertools
import sqlite3
from dataclasses import dataclass

import numpy as np

DAYS = 15
WHOLE_DAY_HOURS = 20
MOST_OF_THE_PEN = 0.75
LEAST_OBSERVED_S = 300


@dataclass(frozen=True)
class PenDay:
    """For each hour of the clock, NaN if unseen: the mean count of all cows, and of each of `BEHAVIORS`."""

    day: int
    counts: np.ndarray
    head_count: int | None
    trusted: bool

    @property
    def hourly_lying(self) -> np.ndarray:
        """The share of the visible cows."""
        return self.counts[:, -1] / np.where(self.counts[:, 0] > 0, self.counts[:, 0], np.nan)

    @property
    def hours_seen(self) -> int:
        """With cows in view."""
        return int(np.isfinite(self.hourly_lying).sum())

    @property
    def lying_share(self) -> float | None:
        """Of the visible cows. Each hour counts the same, however long it was watched."""
        seen = np.isfinite(self.hourly_lying)
        return float(self.counts[seen, -1].sum() / self.counts[seen, 0].sum()) if seen.any() else None

    @property
    def lying_hours(self) -> float | None:
        """None unless day, night and most of the pen's cows were seen."""
        if not self.trusted or not self.head_count or self.hours_seen < WHOLE_DAY_HOURS:
            return None
        return (
            24 * (self.lying_share or 0)
            if np.nanmean(self.counts[:, 0]) >= MOST_OF_THE_PEN * self.head_count
            else None
        )


def read_pens(db: sqlite3.Connection, last_day: int) -> dict[str, list[PenDay]]:
    """Each pen's last `DAYS`.

    Its size is a run's `--head-count`, or else the number of its cows on record.
    """
    sizes = dict(db.execute("SELECT lower(pen), count(*) FROM cows GROUP BY 1"))
    pens = dict[str, list[PenDay]]()
    seconds = ", ".join(f"sum({name}_s)" for name in ("cow", "standing", "walking", "eating", "lying"))
    # Cameras that watched at the same time see different cows, and files that followed each other see the
    # same.
    rows = db.execute(
        "SELECT pen, day, hour, max(head_count), min(trusted), min(sum(observed_s), "
        f"3600 * count(DISTINCT at)), {seconds} "
        "FROM pen_hours WHERE day BETWEEN ? AND ? GROUP BY pen, day, hour",
        (last_day - DAYS, last_day),
    )
    for (pen, day), group in itertools.groupby(rows, lambda row: row[:2]):
        hours, counts = np.array([row[2:] for row in group], float), np.full((24, 5), np.nan)
        # A glimpse of an hour is shown when it is all that there is, and then never makes up a whole day.
        enough = hours[:, 3] >= LEAST_OBSERVED_S
        hours = hours[enough] if enough.any() else hours[: WHOLE_DAY_HOURS - 1]
        counts[hours[:, 0].astype(int)] = hours[:, 4:] / hours[:, 3:4]
        head_count = max(int(np.nan_to_num(hours[:, 1]).max()), sizes.get(pen.lower(), 0)) or None
        pens.setdefault(pen, []).append(PenDay(day, counts, head_count, bool(hours[:, 2].all())))
    return pens
