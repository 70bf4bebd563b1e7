"""The tables of a `behavior` run. docs/behavior.md describes their columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from cbr_yolo.behavior.archive import Piece
from cbr_yolo.behavior.budget import Budget
from cbr_yolo.behavior.periods import DAYS, HOURS, write_periods
from cbr_yolo.behavior.timeline import Timeline
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.media.clock import clock_text
from cbr_yolo.metrics.hours import Periods, add_hours
from cbr_yolo.runs.files import write_csv

SAMPLES, GAPS = "samples.csv", "gaps.csv"
TABLES = (SAMPLES, "tracks.csv", "bouts.csv", "budget.csv", GAPS, HOURS, DAYS)
GAP_COLUMNS = ("camera", "start_s", "end_s", "duration_s", "clock")
Rows = Iterator[Sequence[object]]


def _behaviors(classes: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*BEHAVIORS, *classes]))


def sample_columns(classes: Sequence[str]) -> list[str]:
    """The header of `samples.csv`."""
    before, after = ["source", "time_s"], ["clock", "duration_s", "camera"]
    return [
        *before,
        *(f"class {name}" if name in before + after else name for name in _behaviors(classes)),
        *after,
    ]


def _timed(timeline: Timeline, zone: ZoneInfo | None) -> Iterator[tuple[int, Piece, str, str | None]]:
    """Each sample with its file, its time in that file, and its clock."""
    for piece in timeline.pieces:
        for sample in piece.samples:
            time_s = timeline.observation.times_s[sample]
            yield sample, piece, f"{time_s - piece.offset_s:.3f}", clock_text(timeline.start, time_s, zone)


def sample_rows(timeline: Timeline, zone: ZoneInfo | None) -> Rows:
    """The rows of `samples.csv`."""
    columns = _behaviors(timeline.classes)
    for sample, piece, time, clock in _timed(timeline, zone):
        found = dict(zip(timeline.classes, timeline.counts[sample].tolist(), strict=True))
        duration = f"{timeline.durations_s[sample]:.3f}" if timeline.is_video else None
        yield piece.name, time, *map(found.get, columns), clock, duration, timeline.source


def gap_row(camera: str, start_s: float, end_s: float, clock: str | None) -> Sequence[object]:
    """The `GAP_COLUMNS`."""
    return camera, f"{start_s:.3f}", f"{end_s:.3f}", f"{end_s - start_s:.3f}", clock


def write_tables(
    out: Path, timelines: Sequence[Timeline], budgets: Mapping[str, Budget], zone: ZoneInfo | None
) -> None:
    """A behavior that the model lacks keeps its column or row, with the numbers left empty."""
    classes = timelines[0].classes

    def tracks() -> Rows:
        for timeline in timelines:
            for sample, piece, time, clock in _timed(timeline, zone):
                for _, track, label, box, confidence, seen, speed in timeline.at(sample).tolist():
                    yield (
                        *(
                            piece.name,
                            time,
                            track,
                            classes[label],
                            *(round(side, 1) for side in box.tolist()),
                        ),
                        round(confidence, 3) if seen else None,
                        None if speed != speed else round(speed, 3),
                        *(clock, timeline.source),
                    )

    def bouts() -> Rows:
        for timeline in timelines:
            pieces = [piece for piece in timeline.pieces if piece.samples]
            starts_s = timeline.observation.times_s[[piece.samples[0] for piece in pieces]]
            for bout in timeline.bouts:
                piece = pieces[int(np.searchsorted(starts_s, bout.start_s, "right")) - 1]
                seconds = (
                    bout.start_s - piece.offset_s,
                    bout.end_s - piece.offset_s,
                    bout.end_s - bout.start_s,
                )
                yield (
                    *(piece.name, bout.track, classes[bout.label], *(f"{value:.3f}" for value in seconds)),
                    *(
                        str(bout.complete).lower(),
                        clock_text(timeline.start, bout.start_s, zone),
                        timeline.source,
                    ),
                )

    def budget() -> Rows:
        for source, pooled in budgets.items():
            for behavior in _behaviors(classes):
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

    write_csv(
        out / SAMPLES, sample_columns(classes), (row for t in timelines for row in sample_rows(t, zone))
    )
    box_columns = "x1", "y1", "x2", "y2", "confidence", "speed"
    write_csv(
        out / "tracks.csv",
        ["source", "time_s", "track", "behavior", *box_columns, "clock", "camera"],
        tracks(),
    )
    bout_columns = "start_s", "end_s", "duration_s", "complete"
    write_csv(out / "bouts.csv", ["source", "track", "behavior", *bout_columns, "clock", "camera"], bouts())
    write_csv(
        out / "budget.csv",
        ["source", "behavior", "share", "mean_count", "cow_seconds", "observed_s"],
        budget(),
    )
    hours: Periods = {}
    gaps = []
    for t in timelines:
        if coverage := t.observation.coverage:
            gaps += [gap_row(t.source, *gap, clock_text(t.start, gap[0], zone)) for gap in coverage.gaps]
        if coverage and t.start:
            add_hours(
                hours, t.source, t.start.timestamp() + t.observation.times_s, t.durations_s, t.counts, zone
            )
    write_csv(out / GAPS, GAP_COLUMNS, gaps)
    write_periods(out, hours, classes)
