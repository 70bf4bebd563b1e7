"""Time budgets by the hour and by the day on the farm's clock, over observed time only."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cbr_yolo.data.behaviors import BEHAVIORS, is_kind_of_lying
from cbr_yolo.metrics.hours import Periods
from cbr_yolo.runs.files import write_csv

HOURS, DAYS = "hours.csv", "days.csv"


def write_periods(out: Path, hours: Periods, classes: Sequence[str]) -> None:
    """`hours.csv` and `days.csv`. An hour that was not seen has no row."""
    days: Periods = {}
    for (camera, start), sums in hours.items():
        days[camera, start[:10]] = days.get((camera, start[:10]), 0) + sums

    def rows(periods: Periods) -> Iterator[Sequence[object]]:
        for key, (observed_s, *cow_seconds) in periods.items():
            own = dict(zip(classes, map(float, cow_seconds), strict=True))
            total = sum(seconds for name, seconds in own.items() if not is_kind_of_lying(name))
            for name in dict.fromkeys([*BEHAVIORS, *classes]):
                figures = (
                    (own[name] / total if total else None, own[name] / observed_s, own[name])
                    if name in own
                    else (None,) * 3
                )
                yield (
                    *key,
                    name,
                    *(value and round(float(value), 4) for value in figures),
                    round(float(observed_s), 3),
                )

    for name, periods in ((HOURS, hours), (DAYS, days)):
        write_csv(
            out / name,
            ("camera", "start", "behavior", "share", "mean_count", "cow_seconds", "observed_s"),
            rows(periods),
        )


def read_hours(out: Path, classes: Sequence[str]) -> Periods:
    """What `write_periods` wrote, if anything."""
    hours: Periods = {}
    for row in csv.DictReader(
        (out / HOURS).read_text(encoding="utf-8").splitlines() if (out / HOURS).exists() else []
    ):
        if row["behavior"] in classes:
            sums = hours.setdefault((row["camera"], row["start"]), np.zeros(1 + len(classes)))
            sums[[0, 1 + classes.index(row["behavior"])]] = (
                float(row["observed_s"]),
                float(row["cow_seconds"]),
            )
    return hours
