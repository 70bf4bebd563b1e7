"""What a detector finds in one frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbr_yolo.data.boxes import iou

FAINT = 0.1
"""Below this confidence a box is dropped. Above it, a track may vouch for the box."""
SURE = 0.35
"""A box with nothing to vouch for it, as in a photo, counts from this confidence."""


@dataclass(frozen=True, slots=True)
class Detections:
    """One row per animal: a box (x1, y1, x2, y2), and a score for every class."""

    boxes: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: np.ndarray | list[int] | slice) -> Detections:
        return Detections(self.boxes[rows], self.scores[rows])

    @staticmethod
    def joined(parts: Sequence[Detections]) -> Detections:
        """The rows of all the parts, in order."""
        return Detections(
            np.concatenate([part.boxes for part in parts]), np.concatenate([part.scores for part in parts])
        )

    @property
    def confidence(self) -> np.ndarray:
        """That there is a cow at all. One who may be standing or walking splits her score."""
        return self.scores.sum(1).clip(0, 1)

    @property
    def classes(self) -> np.ndarray:
        """The best class of each row."""
        return self.scores.argmax(1)

    def pooled(self) -> Detections:
        """The same with one class: a cow."""
        return Detections(self.boxes, self.confidence[:, None])

    def sure(self) -> Detections:
        """The rows that count on their own."""
        return self[self.confidence >= SURE]

    def scaled(self, factors: np.ndarray) -> Detections:
        """The same with the boxes multiplied, as from pixels to fractions."""
        return Detections(self.boxes * factors, self.scores)


def merge_overlaps(found: Detections, same_iou: float = 0.6, most: int = 300) -> Detections:
    """Keep one row per animal, whatever the class, most confident first.

    Its box is the weighted mean of the boxes that it replaces, which jitters less than any one.
    """
    weights = found.scores.sum(1)
    left = np.argsort(-weights, kind="stable")[: 10 * most]
    kept: list[int] = []
    boxes = []
    while len(left) and len(kept) < most:
        same = iou(found.boxes[left[:1]], found.boxes[left])[0] > same_iou
        same[0] = True
        votes = weights[left[same]] ** 2
        kept.append(int(left[0]))
        boxes.append(votes @ found.boxes[left[same]] / votes.sum())
        left = left[~same]
    return Detections(np.array(boxes, np.float32).reshape(-1, 4), found.scores[kept])
