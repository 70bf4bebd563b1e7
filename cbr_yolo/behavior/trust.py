"""Judge from a run's own evidence whether the model can cope with a camera.

No sign here proves a run right: a cow that is missed with confidence leaves no trace, and only a
known head count can show it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbr_yolo.behavior.timeline import Timeline
from cbr_yolo.behavior.zones import Zones
from cbr_yolo.data.detections import SURE
from cbr_yolo.tracking.tracks import too_far_apart


@dataclass(frozen=True)
class Sign:
    """One measure from 0 to 1, and the range in which it raises no doubt."""

    name: str
    meaning: str
    value: float
    least: float = 0.0
    most: float = 1.0

    @property
    def fine(self) -> bool:
        """Whether the value is in its range."""
        return self.least <= self.value <= self.most


class RunningEvidence:
    """For a live camera: each sign's mean over about the last `memory` stretches."""

    def __init__(self, memory: int) -> None:
        self._memory, self._counts, self._means = memory, Counter[str](), dict[str, Sign]()

    def add(self, signs: Sequence[Sign]) -> None:
        """Take one stretch's signs."""
        for sign in signs:
            self._counts[sign.name] += 1
            mean, count = self._means.get(sign.name, sign).value, min(self._counts[sign.name], self._memory)
            self._means[sign.name] = replace(sign, value=mean + (sign.value - mean) / count)

    @property
    def beyond_model(self) -> bool:
        """Whether any mean is out of its range."""
        return not all(sign.fine for sign in self._means.values())


def weigh_evidence(timelines: Sequence[Timeline], zones: Zones, head_count: int | None) -> list[Sign]:
    """The signs that these sources, taken as one camera, allow us to measure."""
    sightings = np.concatenate([timeline.sightings for timeline in timelines])
    cows = [timeline.counts.sum(1) for timeline in timelines]
    raw = np.concatenate(
        [
            found.confidence[zones.in_pen(found.boxes, timeline.observation.size)]
            for timeline in timelines
            for found in timeline.observation.frames
        ]
    )
    signs = []
    if len(sightings):
        confidence = np.median(sightings["confidence"][sightings["seen"]])
        signs.append(
            Sign("confidence", "median confidence in the cows counted", float(confidence), least=0.6)
        )
    doubtful, clear = np.sum(np.abs(raw - SURE) < 0.15), np.sum(raw >= SURE + 0.15)
    if doubtful + clear >= max(1, 0.1 * sum(map(len, cows))):
        signs.append(
            Sign(
                "doubt",
                "share of boxes that could go either way",
                float(doubtful / (doubtful + clear)),
                most=0.4,
            )
        )

    close = [~too_far_apart(np.diff(timeline.observation.times_s)) for timeline in timelines]
    if len(sightings) and any(pairs.any() for pairs in close):
        missed = 1 - sightings["seen"].mean()
        signs.append(
            Sign(
                "flicker", "share of a tracked cow's frames in which she was missed", float(missed), most=0.1
            )
        )
        changes = sum(np.abs(np.diff(count))[pairs].sum() for count, pairs in zip(cows, close, strict=True))
        cow_seconds = sum(
            timeline.durations_s @ count for timeline, count in zip(timelines, cows, strict=True)
        )
        signs.append(
            Sign(
                "jumps",
                "chance each second that a cow appears or vanishes",
                float(min(1, changes / cow_seconds)),
                most=0.12,
            )
        )
    if head_count:
        found = np.concatenate(cows) / head_count
        signs.append(
            Sign(
                "head count",
                f"median count as a share of the {head_count} expected",
                float(np.median(found)),
                0.75,
                1.25,
            )
        )
    return signs
