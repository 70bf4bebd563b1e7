"""The four tables of a `behavior` run. docs/behavior.md describes their columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from cbr_yolo.behavior.budget import Budget
from cbr_yolo.behavior.timeline import Timeline
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.media.clock import clock_text
from cbr_yolo.runs.files import write_csv

TABLES = ("samples.csv", "tracks.csv", "bouts.csv", "budget.csv")
Rows = Iterator[Sequence[object]]


def write_tables(
    out: Path, timelines: Sequence[Timeline], budgets: Mapping[str, Budget], zone: ZoneInfo | None
) -> None:
    """A behavior that the model lacks keeps its column or row, with the numbers left empty."""
    columns = list(dict.fromkeys([*BEHAVIORS, *timelines[0].classes]))
    clocks = [[clock_text(t.start, time_s, zone) for time_s in t.observation.times_s] for t in timelines]

    def samples() -> Rows:
        for timeline, clock in zip(timelines, clocks, strict=True):
            for sample, counts in enumerate(timeline.counts.tolist()):
                found = dict(zip(timeline.classes, counts, strict=True))
                time_s, duration_s = timeline.observation.times_s[sample], timeline.durations_s[sample]
                yield (
                    timeline.source,
                    f"{time_s:.3f}",
                    *map(found.get, columns),
                    clock[sample],
                    f"{duration_s:.3f}" if timeline.is_video else None,
                )

    def tracks() -> Rows:
        for timeline, clock in zip(timelines, clocks, strict=True):
            times = [f"{time_s:.3f}" for time_s in timeline.observation.times_s]
            for sample, track, label, box, confidence, seen, speed in timeline.sightings.tolist():
                yield (
                    *(timeline.source, times[sample], track, timeline.classes[label]),
                    *(round(side, 1) for side in box.tolist()),
                    round(confidence, 3) if seen else None,
                    None if np.isnan(speed) else round(speed, 3),
                    clock[sample],
                )

    def bouts() -> Rows:
        for timeline in timelines:
            for bout in timeline.bouts:
                yield (
                    *(timeline.source, bout.track, timeline.classes[bout.label]),
                    *(f"{seconds:.3f}" for seconds in (bout.start_s, bout.end_s, bout.end_s - bout.start_s)),
                    str(bout.complete).lower(),
                    clock_text(timeline.start, bout.start_s, zone),
                )

    def budget() -> Rows:
        for source, pooled in budgets.items():
            for behavior in columns:
                values = [
                    (figures or {}).get(behavior)
                    for figures in (pooled.shares, pooled.mean_counts, pooled.cow_seconds)
                ]
                yield (
                    source,
                    behavior,
                    *(v and round(v, 4) for v in values),
                    round(pooled.observed_s, 3) or None,
                )

    extras = [
        f"class {name}" if name in ("source", "time_s", "clock", "duration_s") else name for name in columns
    ]
    write_csv(out / "samples.csv", ["source", "time_s", *extras, "clock", "duration_s"], samples())
    write_csv(
        out / "tracks.csv",
        ["source", "time_s", "track", "behavior", "x1", "y1", "x2", "y2", "confidence", "speed", "clock"],
        tracks(),
    )
    write_csv(
        out / "bouts.csv",
        ["source", "track", "behavior", "start_s", "end_s", "duration_s", "complete", "clock"],
        bouts(),
    )
    write_csv(
        out / "budget.csv",
        ["source", "behavior", "share", "mean_count", "cow_seconds", "observed_s"],
        budget(),
    )
