"""Hollowness: how far the back lies below its convex envelope. Fat fills the hollows in."""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.bcs.depth.back import BEHIND_MM, CELL_MM, COLUMNS, Back
from cbr_yolo.errors import UNFAMILIAR, Unscorable

DEEPEST_MM = 260
SMOOTHEST_MM = 3.0
"""A rump with no hollows left is fatter than this measure can tell, or is no cow."""
PATCHES = 14, 7
"""Along the hindmost 80 cm, and across the 28 cm beside the spine. Left and right are averaged."""


def hollowness(back: Back) -> np.ndarray:
    """In millimeters, on a centimeter grid from the pins forward. NaN off the cow."""
    from scipy.spatial import ConvexHull

    first, height = BEHIND_MM // CELL_MM, back.height_mm
    upper = (height > np.nanpercentile(height[first : first + 120], 95) - DEEPEST_MM).astype(np.uint8)
    upper = cv2.morphologyEx(upper, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8)).astype(np.float32)
    total, weight = (cv2.GaussianBlur(part, (0, 0), 1.5) for part in (np.nan_to_num(height) * upper, upper))
    window = slice(first, first + 160, 2), slice(COLUMNS // 2 - 56, COLUMNS // 2 + 57, 2)
    rows, columns = np.nonzero(upper[window])
    points = np.c_[columns * 10, rows * 10, (total / weight.clip(1e-3))[window][rows, columns]]
    planes = ConvexHull(points, qhull_options="QJ").equations
    roofs = (-planes[:, [0, 1, 3]] / planes[:, 2:3].clip(0.1))[planes[:, 2] > 0.1].astype(np.float32)
    envelope = (np.c_[points[:, :2], np.ones(len(points))].astype(np.float32) @ roofs.T).min(1)
    hollow = np.full(upper[window].shape, np.nan, np.float32)
    hollow[rows, columns] = envelope - points[:, 2]
    return hollow


def hollow_features(back: Back) -> np.ndarray:
    """The mean hollowness of each of `PATCHES`, NaN where the camera saw too little of it."""
    hollow = hollowness(back)
    if np.nanmean(hollow[:60]) < SMOOTHEST_MM:
        raise Unscorable(UNFAMILIAR)
    halves = np.stack([hollow, hollow[:, ::-1]])[:, :, : hollow.shape[1] // 2 + 1]
    total, seen = (
        cv2.resize(part.sum(0, dtype=np.float32), PATCHES[::-1], interpolation=cv2.INTER_AREA)
        for part in (np.nan_to_num(halves), np.isfinite(halves))
    )
    return np.where(seen > 0.3, total / seen.clip(1e-3), np.float32(np.nan)).ravel()
