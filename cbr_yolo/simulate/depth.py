"""What a depth camera would see of cows whose heights are known."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from cbr_yolo.media.intrinsics import Intrinsics
from cbr_yolo.simulate.back import ACROSS_MM, ALONG_MM, CELL_MM

SHAPE, LENS = (424, 512), Intrinsics(365, 365, 255.5, 211.5)
_LEVELS_MM = np.arange(1700, 600, -10, dtype=np.float32)


def depth_frame(
    cows: Sequence[tuple[np.ndarray, tuple[float, float], float]],
    camera_mm: float = 2600,
    tilt_deg: float = 0,
) -> np.ndarray:
    """A Kinect's frame, in millimeters. Each cow is her heights, where her pins are, and her heading in
    degrees.

    Places count from the floor under the camera, to the frame's right and top. A tilt looks toward the top.
    """
    down, right = ((np.indices(SHAPE).T - (LENS.cy, LENS.cx)) / LENS.fx).T.astype(np.float32)
    cos, sin = float(np.cos(np.radians(tilt_deg))), float(np.sin(np.radians(tilt_deg)))
    ahead, fall = sin - down * cos, (cos + down * sin).clip(0.05)
    hit_mm, last_gap = np.zeros(SHAPE, np.float32), np.full(SHAPE, 1e3, np.float32)
    for level in _LEVELS_MM:  # each ray descends until it is under a cow's surface
        away, surface = (camera_mm - level) / fall, np.zeros(SHAPE, np.float32)
        for heights, (x, y), heading_deg in cows:
            forward = np.exp(-1j * np.radians(heading_deg)).astype(np.complex64)
            place = (away * right - float(x) + 1j * (away * ahead - float(y))) * forward
            cells = (place.imag - ACROSS_MM[0]) / CELL_MM, (place.real - ALONG_MM[0]) / CELL_MM
            surface = np.maximum(surface, cv2.remap(heights.astype(np.float32), *cells, cv2.INTER_LINEAR))
        gap = level - surface
        hit_mm = np.where((gap <= 0) & (hit_mm == 0), level - 10 * gap / (last_gap - gap + 1e-6), hit_mm)
        last_gap = gap
    return ((camera_mm - hit_mm) / fall).round().clip(0, 8000).astype(np.uint16)
