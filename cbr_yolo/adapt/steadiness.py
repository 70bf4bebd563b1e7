"""Repair labels with time: under a fixed camera, what has not changed is still the same thing."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cbr_yolo.adapt.frames import outline
from cbr_yolo.data.behaviors import BEHAVIORS, STANDING, WALKING
from cbr_yolo.data.boxes import frame_box, iou, match
from cbr_yolo.data.detections import Detections
from cbr_yolo.training.teacher import SAME_IOU, tally

REACH = 3
"""Frames either side to compare with."""
ALIKE = 0.8


def unchanged(first: np.ndarray, second: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Whether two frames look the same inside each box, which is in fractions."""
    if first.shape != second.shape or first is second:
        return np.full(len(boxes), first is second)
    corners = boxes * frame_box(first)
    windows = [np.s_[int(y1) : int(y2) + 1, int(x1) : int(x2) + 1] for x1, y1, x2, y2 in corners]
    return np.array([(outline(first[w]) * outline(second[w])).mean() > ALIKE for w in windows], bool)


def _around(index: int, count: int) -> range:
    return range(max(0, index - REACH), min(count, index + REACH + 1))


def carry_boxes(
    images: Sequence[np.ndarray], found: Sequence[Detections], corrected: Sequence[bool]
) -> list[Detections]:
    """Share boxes between frames that are unchanged there. A corrected frame keeps its own.

    A box scores the mean of the better half of those frames, since a miss is weaker evidence than a
    find. If any of them is corrected, the others have no say.
    """
    repaired = list(found)
    for index in np.flatnonzero(np.logical_not(corrected)).tolist():
        image, others = images[index], _around(index, len(images))
        trusted = np.array([corrected[i] for i in others])
        boxes, votes = tally([found[i][unchanged(image, images[i], found[i].boxes)] for i in others])
        voters = np.stack([unchanged(image, images[i], boxes) for i in others], 1) | (votes > 0)
        voters &= trusted | ~(voters & trusted).any(1, keepdims=True)
        scores = [
            np.sort(row[able])[able.sum() // 2 :].mean() for row, able in zip(votes, voters, strict=True)
        ]
        repaired[index] = Detections(boxes, np.array(scores).reshape(-1, 1))
    return repaired


def steady_behaviors(images: Sequence[np.ndarray], found: Sequence[Detections]) -> list[Detections]:
    """Average each cow's behavior over the frames where she is unchanged. Such a cow is not walking."""
    standing, walking = BEHAVIORS.index(STANDING), BEHAVIORS.index(WALKING)
    steadied = []
    for index, (image, mine) in enumerate(zip(images, found, strict=True)):
        totals, counts = np.zeros_like(mine.scores), np.zeros((len(mine), 1))
        for other in _around(index, len(images)):
            same = unchanged(image, images[other], mine.boxes)
            for row, theirs in match(iou(mine.boxes, found[other].boxes) * same[:, None], SAME_IOU):
                totals[row] += found[other].scores[theirs]
                counts[row] += 1
        still = counts[:, 0] > 1
        totals[still, standing] += totals[still, walking]
        totals[still, walking] = 0
        steadied.append(Detections(mine.boxes, totals / counts.clip(1)))
    return steadied
