"""Judge whether a model can count the cows at a camera, and say why not in a farmer's words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbr_yolo.behavior.check import Comparison, compare
from cbr_yolo.behavior.timeline import Timeline
from cbr_yolo.behavior.zones import Zones
from cbr_yolo.data.detections import SURE
from cbr_yolo.runtime.card import ModelCard
from cbr_yolo.tracking.tracks import too_far_apart

LEAST_FOUND = 0.6
FEWEST_COWS = 2
"""In the checked frames together. With fewer, one faint shape in an empty pen would decide."""


@dataclass(frozen=True)
class Sign:
    """One measure from 0 to 1, the range in which it raises no doubt, and what to say when it is outside."""

    name: str
    meaning: str
    complaint: str
    value: float
    least: float = 0.0
    most: float = 1.0

    @property
    def fine(self) -> bool:
        """Whether the value is in its range."""
        return self.least <= self.value <= self.most


def verdict(signs: Sequence[Sign]) -> str | None:
    """What is wrong, or None."""
    return "; ".join(sign.complaint for sign in signs if not sign.fine) or None


def weigh_evidence(
    timelines: Sequence[Timeline], zones: Zones, head_count: int | None, card: ModelCard
) -> list[Sign]:
    """The signs that these sources, taken as one camera, allow us to measure."""
    comparisons = [one for timeline in timelines for one in compare_checked(timeline, zones).values()]
    signs = second_look_signs(comparisons) if comparisons else _own_signs(timelines, zones)
    cows = np.concatenate([timeline.cows for timeline in timelines])
    return signs + click_signs(card) + head_count_signs(cows, head_count)


def compare_checked(timeline: Timeline, zones: Zones) -> dict[int, Comparison]:
    """For each sample that had a second look, inside the pen."""
    return {
        sample: compare(
            timeline.at(sample)["box"], second[zones.in_pen(second.boxes, timeline.observation.size)]
        )
        for sample, second in timeline.observation.checks.items()
    }


def second_look_signs(comparisons: Sequence[Comparison]) -> list[Sign]:
    """Whether cows were missed, and whether things that are no cows were counted."""
    total, signs = sum(comparisons, Comparison()), []
    if total.expected >= FEWEST_COWS:
        share = total.found / total.expected
        complaint = f"the model misses about {round(10 - 10 * share)} cows in 10"
        meaning = "share of the cows that a closer look finds which were counted"
        signs.append(Sign("found", meaning, complaint, share, least=LEAST_FOUND))
    if total.counted >= FEWEST_COWS:
        meaning = "share of the cows counted that a closer look finds too"
        complaint = "much of what the model counts may not be cows"
        signs.append(Sign("confirmed", meaning, complaint, total.confirmed / total.counted, least=0.5))
    return signs


def click_signs(card: ModelCard) -> list[Sign]:
    """What `adapt` measured on the frames that a person clicked."""
    if (recall := card.about.get("clicked_recall")) is None:
        return []
    complaint = f"the model found only {recall:.0%} of the cows that you clicked"
    return [
        Sign(
            "clicks",
            "share of the cows that were found in the frames you clicked",
            complaint,
            recall,
            least=0.6,
        )
    ]


def head_count_signs(cows: np.ndarray, head_count: int | None) -> list[Sign]:
    """`cows` has the count of each sample."""
    if not head_count:
        return []
    usual = float(np.median(cows))
    meaning = f"median count as a share of the {head_count} expected"
    complaint = f"the model usually counts {usual:.0f} cows, and you expect {head_count}"
    return [Sign("head count", meaning, complaint, usual / head_count, 0.75, 1.25)]


def _own_signs(timelines: Sequence[Timeline], zones: Zones) -> list[Sign]:
    """Where no frame had a second look. A cow that is missed with confidence leaves no trace in these."""
    sightings = np.concatenate([timeline.sightings for timeline in timelines])
    raw = np.concatenate(
        [
            found.confidence[zones.in_pen(found.boxes, timeline.observation.size)]
            for timeline in timelines
            for found in timeline.observation.frames
        ]
    )
    signs = []
    if len(sightings):
        confidence = float(np.median(sightings["confidence"][sightings["seen"]]))
        meaning, complaint = (
            "median confidence in the cows counted",
            "the model is unsure of the cows it counts",
        )
        signs.append(Sign("confidence", meaning, complaint, confidence, least=0.6))
    doubtful, clear = np.sum(np.abs(raw - SURE) < 0.15), np.sum(raw >= SURE + 0.15)
    if doubtful + clear >= max(1, 0.1 * sum(len(timeline.cows) for timeline in timelines)):
        meaning, complaint = "share of boxes that could go either way", "many shapes may or may not be cows"
        signs.append(Sign("doubt", meaning, complaint, float(doubtful / (doubtful + clear)), most=0.4))

    close = [~too_far_apart(np.diff(timeline.observation.times_s)) for timeline in timelines]
    if len(sightings) and any(pairs.any() for pairs in close):
        meaning = "share of a tracked cow's frames in which she was missed"
        missed = float(1 - sightings["seen"].mean())
        signs.append(Sign("flicker", meaning, "the model keeps losing sight of cows", missed, most=0.1))
        changes = sum(np.abs(np.diff(t.cows))[pairs].sum() for t, pairs in zip(timelines, close, strict=True))
        rate = float(min(1, changes / sum(timeline.durations_s @ timeline.cows for timeline in timelines)))
        meaning = "chance each second that a cow appears or vanishes"
        signs.append(Sign("jumps", meaning, "cows keep appearing and vanishing", rate, most=0.12))
    return signs
