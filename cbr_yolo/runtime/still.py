"""Skip the detector while the picture has not changed."""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.data.detections import Detections
from cbr_yolo.runtime.detector import Detector

CELL_PX = 8
SAME_LEVELS = 3
"""A picture is unchanged if no cell's mean has moved by more than this, out of 255."""


class WhenChanged:
    """Gives the last answer again for a frame like the last one that the detector really saw."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self._last: tuple[np.ndarray, Detections] | None = None

    def __call__(self, image: np.ndarray) -> Detections:
        whole = image[: -(len(image) % CELL_PX) or None, : -(image.shape[1] % CELL_PX) or None]
        cells = image
        if min(image.shape[:2]) >= CELL_PX:
            cells = cv2.resize(whole, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA)
        last = self._last
        if (
            last is None
            or last[0].shape != cells.shape
            or cv2.norm(last[0], cells, cv2.NORM_INF) > SAME_LEVELS
        ):
            self._last = last = cells, self.detector(image)
        return last[1]
