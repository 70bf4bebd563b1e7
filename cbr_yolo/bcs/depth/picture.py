"""A shaded picture of a back, head up, with its spine and contours."""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.bcs.depth.back import BEHIND_MM, CELL_MM, Back
from cbr_yolo.bcs.depth.contours import STATIONS_MM, trace_contours

ZOOM, SHOWN_ROWS = 2, 230
# The spine, then the drops of 3, 5, 10 and 15 cm.
COLORS = ((213, 94, 0), (240, 228, 66), (0, 158, 115), (86, 180, 233), (204, 121, 167))


def draw_back(back: Back) -> np.ndarray:
    """RGB, at 2.5 mm a pixel."""
    along, across = np.gradient(back.height_mm[:SHOWN_ROWS], CELL_MM)
    shade = np.nan_to_num(200 * (1 + 0.5 * across - 0.3 * along) / np.sqrt(1 + across**2 + along**2), nan=30)
    gray = cv2.resize(shade.clip(0, 255).astype(np.uint8), None, fx=ZOOM, fy=ZOOM)
    image = cv2.cvtColor(gray, cv2.COLOR_GRAY2RGB)
    spine, lines = trace_contours(back)
    for index, line in enumerate(lines):
        offsets = line / CELL_MM * (1 if index % 2 else -1) if index else 0 * line
        points = (np.c_[spine + offsets, (STATIONS_MM + BEHIND_MM) / CELL_MM] + 0.25) * ZOOM
        steps = np.stack([points[:-1], points[1:]], 1)
        steps = steps[np.isfinite(steps).all((1, 2))].round().astype(np.int32)
        cv2.polylines(image, steps, False, COLORS[(index + 1) // 2], 1, cv2.LINE_AA)
    return cv2.flip(image, -1)
