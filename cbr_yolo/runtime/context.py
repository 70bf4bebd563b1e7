"""Judge each of the accurate model's boxes by the others in the frame. Boxes are in fractions."""

from __future__ import annotations

import numpy as np

from cbr_yolo.data.boxes import areas, centers, covered, iou, sizes
from cbr_yolo.data.detections import Detections

SAME_IOU, SAME_COVER = 0.6, 0.9
PART_DISCOUNT = 0.7
USUAL_LENGTH, LENGTH_POWER = 0.07, 0.15
"""The length is in roots of the frame's area."""
NEIGHBORHOOD, RUNT_DISCOUNT = 0.15, 0.3
"""The first is a share of the frame's longer side."""


def drop_duplicates(found: Detections) -> Detections:
    """Drop each box that is much like an earlier one, or almost wholly inside it."""
    same = (iou(found.boxes, found.boxes) > SAME_IOU) | (covered(found.boxes, found.boxes) > SAME_COVER)
    kept = areas(found.boxes) > 0
    for row in range(len(found)):
        if kept[row]:
            kept[row + 1 :] &= ~same[row + 1 :, row]
    return found[kept]


def partness(found: Detections) -> np.ndarray:
    """From 0 to 1: how much each box lies inside another, times how much fainter it is than that one."""
    fainter = (1 - found.confidence[:, None] / found.confidence).clip(0)
    return (covered(found.boxes, found.boxes) ** 2 * fainter).max(1, initial=0)


def heat_in_context(found: Detections, aspect: float) -> np.ndarray:
    """Each box's heat, corrected for three things that one cell of the head cannot know.

    A faint box that lies mostly in a sure one is often that cow's head. A large cow's center is less exact,
    so her peak is lower. And neighbors are about the same size, so one that is far smaller is often no cow.
    """
    heat, shape = found.confidence, np.array([aspect, 1]) / np.sqrt(aspect)
    lengths, middles = (sizes(found.boxes) * shape).max(1), centers(found.boxes) * shape
    large = (lengths / USUAL_LENGTH).clip(0.3, 3)

    apart = np.linalg.norm(middles[:, None] - middles, axis=2) / (NEIGHBORHOOD * shape.max())
    votes = heat**3 * np.exp(-apart)
    np.fill_diagonal(votes, 1e-4)  # with no neighbor, she is her own measure
    runt = (votes @ np.log(lengths) / votes.sum(1) - np.log(lengths) - 0.4).clip(0, 1.5)

    corrected = (
        heat * (1 - PART_DISCOUNT * partness(found)) * large**LENGTH_POWER * np.exp(-RUNT_DISCOUNT * runt)
    )
    return corrected.clip(max=0.99)
