"""Tie boxes to clicks: to give each clicked cow a box, and to score a model on her."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbr_yolo.adapt.labels import MarkedFrame
from cbr_yolo.data.behaviors import BEHAVIORS, is_lying
from cbr_yolo.data.boxes import centers, match, sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.runtime.fusion import CowMap

FAINTEST_HEAT = 0.04
SLACK = 0.003
"""Of the frame: a click may be this far outside its box."""


@dataclass(frozen=True)
class Tally:
    """Against the clicks. `judged` cows were found and had a behavior, which was `right` for some."""

    cows: int = 0
    said: int = 0
    found: int = 0
    judged: int = 0
    right: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def f1(self) -> float:
        """1 if there was no cow, and none was said to be."""
        return 2 * self.found / (self.cows + self.said) if self.cows + self.said else 1.0

    @property
    def score(self) -> float:
        """F1, in which a cow with the wrong behavior earns half."""
        return self.f1 * (1 - 0.5 * (self.judged - self.right) / max(1, self.found))

    def __str__(self) -> str:
        behaviors = f", behavior right for {self.right} of {self.judged}" if self.judged else ""
        return f"{self.found} of {self.cows} cows found, {self.said - self.found} false{behaviors}"


def pair_clicks(points: np.ndarray, found: Detections) -> np.ndarray:
    """Rows of (click, box). A box takes one click that is inside it, and sure and central ones go first."""
    offsets = np.abs(points[:, None] - centers(found.boxes)) / (sizes(found.boxes) / 2 + SLACK)
    worth = (0.15 + found.confidence) * (1 - 0.4 * (offsets**2).sum(2)) / 1.15
    return np.array(match(np.where(offsets.max(2) <= 1, worth, 0), 1e-3), int).reshape(-1, 2)


def tally(frame: MarkedFrame, found: Detections, classes: Sequence[str]) -> Tally:
    """Boxes are in fractions. Standing, walking and eating are all right for each other: zones and motion
    tell those apart.
    """

    def broadly(name: str) -> str | bool:
        return is_lying(name) if name in BEHAVIORS else name

    pairs = pair_clicks(frame.points, Detections(found.boxes, np.ones((len(found), 1))))
    groups = list(dict.fromkeys(map(broadly, classes)))
    pooled = found.scores @ np.array([[broadly(name) == group for group in groups] for name in classes])
    verdicts = [
        broadly(name) == groups[pooled[box].argmax()]
        for click, box in pairs
        if (name := frame.behaviors[click])
    ]
    return Tally(len(frame.points), len(found), len(pairs), len(verdicts), sum(verdicts))


def boxes_for_clicks(points: np.ndarray, cow_map: CowMap) -> Detections:
    """The box that the model has for each clicked cow, however faintly. Others get one of the size that the
    cell under the click predicts, around the click.
    """
    shape = np.array(cow_map.heat.shape[::-1])
    columns, rows = (points * shape).astype(int).clip(0, shape - 1).T
    cows, candidates = cow_map.at(rows, columns), cow_map.cows(FAINTEST_HEAT)
    clicks, boxes = pair_clicks(points, candidates).T
    halves = sizes(cows.boxes) / 2
    if len(clicks):  # where the model sees nothing, the nearest cows that it does see are the better guide
        nearest = np.linalg.norm(points[:, None] - points[clicks], axis=2).argsort(1)[:, :3]
        halves = np.sqrt(halves * np.median(sizes(candidates.boxes[boxes])[nearest], 1) / 2)
    halves = np.minimum(halves, np.minimum(points, 1 - points) * 2 + SLACK)
    cows.boxes[:] = np.hstack([points - halves, points + halves]).clip(0, 1)
    cows.boxes[clicks], cows.scores[clicks] = candidates.boxes[boxes], candidates.scores[boxes]
    return cows
