"""Measure a rump's outline from above, which has no coat to memorize.

A thin cow's outline is angular at the hooks, and falls in between hooks and pins (Azzaro et al. 2011).
"""

from __future__ import annotations

import itertools
from pathlib import Path

import cv2
import numpy as np

from cbr_yolo.bcs.crops import CROP_BOXES
from cbr_yolo.errors import UNFAMILIAR, Unscorable
from cbr_yolo.media.photos import fit_to
from cbr_yolo.paths import WEIGHTS
from cbr_yolo.runtime.cpu import CpuEngine

OUTLINER, OUTLINER_PX = "outliner.onnx", 192
OUTLINER_FOLDER = WEIGHTS / "outliner"
MEASURES = {
    "hook sharpness": -1,
    "roughness": -1,
    "hollow behind the hooks": -1,
    "rump fullness": 1,
    "width at the thurls": 1,
    "width at the loin": 1,
    "fill at the tailhead": 1,
    "hook width": 1,
    "area": 1,
}
"""Each with the way that it should go as a cow gains condition."""
# The straightened outline has this many cells across the hooks, which are then near row 110.
_HOOKS, _ROWS, _COLUMNS, _BEHIND = 150, 175, 241, 25


class Outliner:
    """Runs the outlining network on a crop's eight turns and mirror images, and averages them."""

    def __init__(self, graph: Path) -> None:
        self.engine = CpuEngine(graph)

    def heading(self, crop: np.ndarray) -> np.ndarray:
        """Which way she faces, as (x, y), from one look. It is short if that is unclear."""
        return self.engine(fit_to(crop, OUTLINER_PX))[1].copy()

    def __call__(self, crop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """1 where there is cow, and her heading as (x, y)."""
        image, logits, headings = fit_to(crop, OUTLINER_PX), [], []
        for flips in itertools.product((1, -1), repeat=2):
            for axes in ((0, 1), (1, 0)):
                found, (x, y) = self.engine(
                    np.ascontiguousarray(image[:: flips[0], :: flips[1]].transpose(*axes, 2))
                )
                logits.append(found.transpose(axes)[:: flips[0], :: flips[1]].clip(-6, 6))
                headings.append((np.array([y, x])[list(axes)] * flips)[::-1])
        # A hard edge, because a soft one would make a dark cow, who is less certain, seem narrower.
        mean = cv2.resize(np.mean(logits, 0), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        return (cv2.GaussianBlur(mean, (0, 0), 1.5) > 0).astype(np.float32), np.mean(headings, 0)


def straighten(mask: np.ndarray, heading: np.ndarray) -> tuple[np.ndarray, float]:
    """The outline with the pins at row 0 and a standard width, and the hooks' width in mask sides."""
    side, length = len(mask), float(np.linalg.norm(heading))
    solid = cv2.morphologyEx(
        (mask > 0.5).astype(np.uint8), cv2.MORPH_OPEN, np.ones((side // 36,) * 2, np.uint8)
    )
    labels = cv2.connectedComponents(solid)[1]
    if length < 0.4 or not solid[side // 2, side // 2]:
        raise Unscorable(UNFAMILIAR)
    mask = mask * cv2.dilate((labels == labels[side // 2, side // 2]).astype(np.uint8), None)
    forward, scale = heading / length, side / CROP_BOXES / 0.75 / _HOOKS
    pins = side / 2 - forward * 0.27 * _HOOKS * scale
    for _ in range(4):
        axes = np.array([[-forward[1], forward[0]], forward]).T * scale
        affine = np.c_[axes, pins - axes @ (_COLUMNS // 2, _BEHIND)]
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        shape = cv2.warpAffine(
            mask, affine, (_COLUMNS, _BEHIND + _ROWS), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        widths = shape.sum(1)
        rear, hooks = int(np.argmax(widths > _HOOKS / 3)), float(widths[_BEHIND + 95 : _BEHIND + 130].max())
        rows = np.arange(_BEHIND + 15, _BEHIND + 150)
        middles = shape[rows] @ np.arange(_COLUMNS) / widths[rows].clip(1) - _COLUMNS // 2
        slope, offset = np.polyfit(rows - _BEHIND, middles, 1)
        pins = pins + axes @ (offset, rear - _BEHIND)
        forward = (forward + slope * axes[:, 0] / scale) / np.hypot(1, slope)
        scale *= np.clip(hooks / _HOOKS, 0.75, 1.3)
    if abs(hooks / _HOOKS - 1) > 0.08 or abs(rear - _BEHIND) > 8 or not 0.25 < scale * _HOOKS / side < 0.8:
        raise Unscorable(UNFAMILIAR)
    return shape[_BEHIND:], scale * _HOOKS / side


def measure_outline(shape: np.ndarray, hook_width: float) -> np.ndarray:
    """The `MEASURES`. `hook_width` is a share of the frame, or NaN: all else is free of scale."""

    def smoothed(widths: np.ndarray, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(widths, (0, 1), sigma, borderType=cv2.BORDER_REPLICATE)

    def hollow(widths: np.ndarray) -> float:
        """The area between one side and its convex hull."""
        points = np.c_[np.r_[widths, 0, 0], np.r_[np.arange(len(widths)), len(widths) - 1, 0]]
        return max(
            0, cv2.contourArea(cv2.convexHull(points.astype(np.float32))) - float(np.trapezoid(widths))
        )

    middle = _COLUMNS // 2
    sides = smoothed(np.stack([shape[:, :middle].sum(1), shape[:, middle + 1 :].sum(1)]), 1.5)
    width = sides.sum(0) / _HOOKS
    return np.array(
        [
            (sides - smoothed(sides, 10))[:, 85:145].max(1).sum(),
            (sides - smoothed(sides, 5))[:, 85:145].std(1).sum(),
            np.sqrt(sum(map(hollow, sides[:, 30:120]))),
            width[10:100].mean(),
            width[60:95].mean(),
            width[135:160].mean(),
            shape[:25, middle - 35 : middle + 36].mean(),
            hook_width,
            width[:150].mean() * hook_width**2,
        ],
        np.float32,
    )
