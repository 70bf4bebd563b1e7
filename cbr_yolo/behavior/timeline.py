"""From one source's raw detections to who did what, and when."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from cbr_yolo.behavior.archive import Piece, Recording
from cbr_yolo.behavior.labels import label_track
from cbr_yolo.behavior.observation import Observation
from cbr_yolo.behavior.zones import Zones
from cbr_yolo.data.behaviors import LYING, counted_classes, is_kind_of_lying, is_lying
from cbr_yolo.data.detections import Detections
from cbr_yolo.tracking.tracks import build_tracks, runs_of, speeds

SIGHTING = np.dtype(
    [
        ("sample", int),
        ("track", int),
        ("label", int),
        ("box", np.float32, 4),
        ("confidence", np.float32),
        ("seen", bool),
        ("speed", np.float32),
    ]
)


@dataclass(frozen=True)
class Bout:
    """One track doing one thing. It is `complete` if both its beginning and its end were seen."""

    track: int
    label: int
    start_s: float
    end_s: float
    complete: bool


@dataclass(frozen=True)
class Timeline:
    """A recording's `sightings`: a `SIGHTING` row per cow per sample, in order of sample."""

    source: str
    start: datetime | None
    observation: Observation
    classes: Sequence[str]
    durations_s: np.ndarray
    sightings: np.ndarray
    bouts: list[Bout]
    pieces: list[Piece]

    @property
    def is_video(self) -> bool:
        """A photo stands for no length of time, unless it is part of a time-lapse."""
        return self.observation.coverage is not None

    @cached_property
    def counts(self) -> np.ndarray:
        """Cows at each sample, by class. Those of a kind of lying are under `lying` too."""
        counts = np.zeros((len(self.durations_s), len(self.classes)), int)
        np.add.at(counts, (self.sightings["sample"], self.sightings["label"]), 1)
        if self.kinds.any():
            counts[:, self.classes.index(LYING)] += counts[:, self.kinds].sum(1)
        return counts

    @cached_property
    def kinds(self) -> np.ndarray:
        """Which classes are kinds of lying."""
        return np.array([is_kind_of_lying(name) for name in self.classes])

    @cached_property
    def cows(self) -> np.ndarray:
        """Cows at each sample."""
        return np.bincount(self.sightings["sample"], minlength=len(self.durations_s))

    def at(self, sample: int) -> np.ndarray:
        """The sightings of one sample."""
        return self.sightings[slice(*np.searchsorted(self._samples, [sample, sample + 1]))]

    @cached_property
    def _samples(self) -> np.ndarray:
        return self.sightings["sample"].copy()


def build_timeline(recording: Recording, model_classes: Sequence[str], zones: Zones) -> Timeline:
    """Track and label. Model classes that share a name, as `eat` and `feeding` come to, are pooled."""
    observation, classes = recording.observation, counted_classes(model_classes)
    pooling = np.equal.outer(list(model_classes), classes).astype(np.float32)
    times_s, size = observation.times_s, observation.size
    durations_s = observation.coverage.durations(times_s) if observation.coverage else np.zeros(1)
    frames = [Detections(found.boxes, found.scores @ pooling) for found in observation.frames]

    # A lying bout goes on while she starts and stops ruminating, which has bouts of its own.
    broad = np.array([classes.index(LYING if is_lying(name) else name) for name in classes])
    kinds = {label for label, name in enumerate(classes) if is_kind_of_lying(name)}
    parts, bouts = [np.zeros(0, SIGHTING)], []
    for track in build_tracks(times_s, frames):
        boxes, times, durations = track.found.boxes, times_s[track.samples], durations_s[track.samples]
        inside = zones.in_pen(boxes, size)
        if not inside.any():
            continue
        rows = np.zeros(len(boxes), SIGHTING)
        rows["sample"] = track.samples
        rows["track"] = len(parts)
        rows["box"] = boxes
        rows["seen"] = track.seen
        rows["confidence"], rows["speed"] = track.found.confidence, speeds(times, boxes, size)
        rows["label"] = label_track(
            times, durations, track.found.scores, rows["speed"], zones.at_feed(boxes, size), classes
        )
        if len(rows) > 1:
            labels = np.where(inside, rows["label"], -1)
            bouts += _bouts(len(parts), np.where(inside, broad[labels], -1), times, durations)
            if kinds:
                bouts += [b for b in _bouts(len(parts), labels, times, durations) if b.label in kinds]
        parts.append(rows[inside])
    sightings = np.concatenate(parts)
    sightings = sightings[sightings["sample"].argsort(kind="stable")]
    return Timeline(
        recording.name,
        observation.start,
        observation,
        classes,
        durations_s,
        sightings,
        bouts,
        recording.pieces,
    )


def _bouts(track: int, labels: np.ndarray, times_s: np.ndarray, durations_s: np.ndarray) -> list[Bout]:
    """Runs of one label. A label of -1 is time outside the pen."""
    padded = np.concatenate([[-1], labels, [-1]])
    return [
        Bout(
            track,
            int(labels[a]),
            times_s[a],
            times_s[b - 1] + durations_s[b - 1],
            bool(min(padded[[a, b + 1]]) >= 0),
        )
        for a, b in runs_of(labels)
        if labels[a] >= 0
    ]
