"""Geometry of boxes, each (x1, y1, x2, y2) along the last axis."""

from __future__ import annotations

import cv2
import numpy as np


def sizes(boxes: np.ndarray) -> np.ndarray:
    """Widths and heights."""
    return (boxes[..., 2:] - boxes[..., :2]).clip(0)


def areas(boxes: np.ndarray) -> np.ndarray:
    """Areas."""
    return sizes(boxes).prod(-1)


def centers(boxes: np.ndarray) -> np.ndarray:
    """Center points."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def frame_box(image: np.ndarray) -> np.ndarray:
    """(width, height, width, height): multiply by it to go from fractions to pixels."""
    return np.tile(image.shape[1::-1], 2)


def intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area that each box of `a` shares with each box of `b`."""
    return (np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(-1)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of each box of `a` with each box of `b`."""
    shared = intersections(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-9)


def covered(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The share of each box of `a` that lies inside each box of `b`."""
    return intersections(a, b) / np.maximum(areas(a)[:, None], 1e-9)


def share_inside(boxes: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The share of each box, in the mask's pixels, where the mask's bytes are 1."""
    cells, total = boxes.round().astype(int).clip(0, frame_box(mask)), cv2.integral(mask)
    x1, y1, x2, y2 = cells.T
    return (total[y2, x2] - total[y1, x2] - total[y2, x1] + total[y1, x1]) / areas(cells).clip(1)


def match(overlaps: np.ndarray, least: float) -> list[tuple[int, int]]:
    """Pair rows with columns, one to one, for the most overlap. No pair has less than `least`."""
    import lap

    if not overlaps.size:
        return []
    _, columns, _ = lap.lapjv(1 - overlaps.astype(float), extend_cost=True, cost_limit=1 - least + 1e-9)
    return [(row, int(column)) for row, column in enumerate(columns) if column >= 0]
