"""Gather what `report.html` shows."""

from __future__ import annotations

from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from cbr_yolo.behavior.pictures import annotated
from cbr_yolo.behavior.result import BehaviorRun, Section
from cbr_yolo.behavior.zones import Zones
from cbr_yolo.data.behaviors import BEHAVIORS, is_kind_of_lying
from cbr_yolo.media.clock import clock_text
from cbr_yolo.media.footage import spread
from cbr_yolo.media.photos import from_jpeg, to_jpeg
from cbr_yolo.report.charts import stacked_counts
from cbr_yolo.report.drawing import class_colors
from cbr_yolo.report.pages import span_text, write_page
from cbr_yolo.runtime.card import ModelCard

MOST_PICTURES = 24
MOST_TRACKS = 20


def write_report(run: BehaviorRun, card: ModelCard, zones: Zones, zone: ZoneInfo | None) -> None:
    """Write `run.report`."""
    classes = list(run.budget.mean_counts)
    examples = [
        (t, sample)
        for section in run.sections
        for t in section.timelines
        for sample in t.observation.examples
    ]
    pictures: dict[str, list[tuple[str, bytes]]] = {}
    for timeline, sample in spread(examples, MOST_PICTURES):
        image = annotated(from_jpeg(timeline.observation.examples[sample]), timeline, sample, zones)
        caption = (
            f"At {span_text(timeline.observation.times_s[sample])}" if timeline.is_video else timeline.source
        )
        pictures.setdefault(timeline.source, []).append((caption, to_jpeg(image)))
    write_page(
        run.report,
        "behavior.html",
        run=run,
        card=card,
        classes=classes,
        kinds=list(filter(is_kind_of_lying, classes)),
        missing=[name for name in BEHAVIORS if name not in classes],
        colors=class_colors(classes),
        views=[
            _view(section, zone)
            | {"pictures": [p for t in section.timelines for p in pictures.get(t.source, [])]}
            for section in run.sections
        ],
    )


def _view(section: Section, zone: ZoneInfo | None) -> dict[str, Any]:
    first = section.timelines[0]
    coverage = first.observation.coverage
    if coverage is None:
        counts = np.concatenate([timeline.counts for timeline in section.timelines]) * ~first.kinds
        chart = stacked_counts(np.arange(len(counts)), np.ones(len(counts)), counts, len(counts))
        return {"section": section, "coverage": None, "chart": chart, "bouts": [], "lanes": {}, "start": None}

    tracks, samples = np.unique(first.sightings["track"], return_counts=True)
    longest = sorted(tracks[np.argsort(-samples, kind="stable")[:MOST_TRACKS]])
    lanes = {
        track: mine for track in longest if (mine := [bout for bout in first.bouts if bout.track == track])
    }
    bouts = [
        {"name": name, "count": len(lengths), "median_s": np.median(lengths), "longest_s": max(lengths)}
        | {"complete": sum(bout.complete for bout in first.bouts if bout.label == label)}
        for label, name in enumerate(first.classes)
        if (lengths := [bout.end_s - bout.start_s for bout in first.bouts if bout.label == label])
    ]
    return {
        "section": section,
        "coverage": coverage,
        "chart": stacked_counts(
            first.observation.times_s, first.durations_s, first.counts * ~first.kinds, coverage.length_s
        ),
        "bouts": bouts,
        "lanes": lanes,
        "start": clock_text(first.start, 0, zone),
    }
