"""Each cow's smoothed score on each day, for the whole herd at once."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass

import cv2
import numpy as np

HISTORY_DAYS = 500
REACH_DAYS = 28
USUAL_NOISE = {"camera": 0.25, "human": 0.2}
_APART = np.arange(-REACH_DAYS, REACH_DAYS + 1, dtype=np.float32)
_KERNEL = (1 - np.abs(_APART / (REACH_DAYS + 1)) ** 3) ** 3
_USUAL_SLOPE = 0.02  # a day; it steadies the line where the scores are few


@dataclass(frozen=True)
class Trend:
    """Cows by days, from `first_day`. `value` and its standard `error` are NaN on a day with no score.

    `support` counts the scores around that day, the nearer ones more.
    """

    first_day: int
    value: np.ndarray
    error: np.ndarray
    support: np.ndarray

    def nearest(
        self, days: np.ndarray, earliest: np.ndarray | float, latest: np.ndarray | float
    ) -> np.ndarray:
        """For each cow, the column of her scored day nearest to hers in `days`, within the limits.

        -1 if none.
        """
        columns = np.arange(self.value.shape[1], dtype=np.float32) + self.first_day
        allowed = (
            np.isfinite(self.value)
            & (columns >= np.reshape(earliest, (-1, 1)))
            & (columns <= np.reshape(latest, (-1, 1)))
        )
        apart = np.where(allowed, np.abs(columns - np.reshape(days, (-1, 1)).astype(np.float32)), np.inf)
        return np.where(allowed.any(1), apart.argmin(1), -1)

    def at(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cow's value, error and support in her column, NaN for -1."""
        cows = np.arange(len(columns))
        value, error, support = (
            np.where(columns >= 0, grid[cows, columns], np.nan)
            for grid in (self.value, self.error, self.support)
        )
        return value, error, support


def _local_line(
    weights: np.ndarray, totals: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A weighted line through the days around each day: its height there, its error, and its weight."""

    def around(grid: np.ndarray, kernel: np.ndarray) -> np.ndarray:
        return cv2.sepFilter2D(grid, -1, kernel, np.ones(1, kernel.dtype), borderType=cv2.BORDER_CONSTANT)

    s0, s1, s2 = (around(weights, _KERNEL * _APART**power) for power in range(3))
    s2 += (noise / _USUAL_SLOPE) ** 2
    share = 1 / (s0 * s2 - s1**2).clip(1e-6)
    value = (s2 * around(totals, _KERNEL) - s1 * around(totals, _KERNEL * _APART)) * share
    return value, noise * np.sqrt(s2 * share), s0


def smooth(
    cows: np.ndarray, days: np.ndarray, scores: np.ndarray, shape: tuple[int, int], usual_noise: float
) -> tuple[np.ndarray, ...]:
    """A `Trend`'s three grids, from scores in order of cow and day.

    An outlier, such as another cow's, counts little.
    """
    close = (np.diff(cows) == 0) & (np.diff(days) <= 3)
    noise = (
        max(0.1, 1.25 * np.abs(np.diff(scores)[close]).clip(max=1).mean() / 2**0.5)
        if close.sum() >= 100
        else usual_noise
    )
    cells, weights = cows * shape[1] + days, np.ones(len(scores), np.float32)
    for _ in range(3):
        grids = [
            np.bincount(cells, part, shape[0] * shape[1]).reshape(shape).astype(np.float32)
            for part in (weights, weights * scores)
        ]
        value, error, support = _local_line(grids[0], grids[1], float(noise))
        weights = np.minimum(1, (2 * noise / np.abs(scores - value.ravel()[cells]).clip(1e-6)) ** 2)
    return np.where(grids[0] > 0, value, np.float32(np.nan)), error, support


def read_trends(db: sqlite3.Connection, cow_ids: np.ndarray, last_day: int) -> dict[str, Trend]:
    """The `camera` and the `human` trend, where there are such scores. The two are never mixed."""
    kinds = dict(db.execute("SELECT id, kind FROM raters"))
    # One text for each cow is read many times faster than a row for each score.
    packed = db.execute(
        "SELECT cow, count(*), group_concat((rater * 1000 + day - ?1) * 1000 + CAST(bcs * 100 + 0.5 AS INT)) "
        "FROM scores WHERE day BETWEEN ?1 AND ?2 GROUP BY cow",
        (last_day - HISTORY_DAYS, last_day),
    ).fetchall()
    if not packed:
        return {}
    owners, counts, texts = zip(*packed, strict=True)
    cows = np.repeat(np.searchsorted(cow_ids, owners), counts)
    numbers = np.fromstring(",".join(texts), np.int64, sep=",")
    raters, days, scores = numbers // 10**6, numbers // 1000 % 1000, (numbers % 1000 / 100).astype(np.float32)
    first, trends = int(days.min()), {}
    shape = len(cow_ids), HISTORY_DAYS + 1 - first
    for kind, noise in USUAL_NOISE.items():
        mine = np.isin(raters, [rater for rater in kinds if kinds[rater] == kind])
        if mine.any():
            own = cows[mine], days[mine] - first, scores[mine]
            own = _across_models(*own, raters[mine], shape) if kind == "camera" else own
            trends[kind] = Trend(last_day - HISTORY_DAYS + first, *smooth(*own, shape, noise))
    return trends


def _across_models(
    cows: np.ndarray, days: np.ndarray, scores: np.ndarray, models: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shift each cow's scores from an older model to meet hers from the newer ones.

    Models differ by more than a constant, so each cow gets her own shift. Scores that never meet are dropped.
    """
    newest_first = sorted(
        np.flatnonzero(np.bincount(models)), key=lambda model: (-days[models == model].max(), -model)
    )
    kept, scores = models == newest_first[0], scores.copy()
    for model in newest_first[1:]:
        older = models == model
        new, old = (
            Trend(0, *smooth(cows[rows], days[rows], scores[rows], shape, USUAL_NOISE["camera"]))
            for rows in (kept, older)
        )
        last = old.nearest(np.array(shape[1]), 0, shape[1])
        meets = new.nearest(last, last - REACH_DAYS, last + REACH_DAYS)
        both = np.isfinite(new.value - old.value)
        overlap = np.nansum(new.value - old.value, 1) / both.sum(1).clip(1)
        shifts = np.where(both.any(1), overlap, new.at(meets)[0] - old.at(last)[0])
        scores[older] += np.where(np.isfinite(new.value).any(1), shifts, 0)[cows[older]]
        kept |= older & np.isfinite(scores)
    return cows[kept], days[kept], scores[kept]
