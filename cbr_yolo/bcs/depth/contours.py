"""The contour method's 900 features (Stephansen et al. 2023): a spine and eight contours, at 100 stations.

The paper stretches each whole cow to one length. Most cameras see only her hind part, so here the
stations are a centimeter apart from the pins forward, and those out of view are missing.
"""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.bcs.depth.back import BEHIND_MM, CELL_MM, COLUMNS, Back

DROPS_MM = (30, 50, 100, 150)
STATIONS_MM = np.arange(1, 101) * 10
LINES = ("spine", *(f"{side}{drop // 10}" for drop in DROPS_MM for side in ("left", "right")))
FEATURES = tuple(f"{line}_{station}" for line in LINES for station in range(1, len(STATIONS_MM) + 1))
_SPINE_WITHIN = 24


def trace_contours(back: Back) -> tuple[np.ndarray, np.ndarray]:
    """The spine's column at each station, and in millimeters one row for each of `LINES`."""
    sections = back.height_mm[(STATIONS_MM + BEHIND_MM) // CELL_MM]
    near = np.arange(-_SPINE_WITHIN, _SPINE_WITHIN + 1) + COLUMNS // 2
    central = np.nan_to_num(sections[:, near])
    top = central.max(1)
    # The single highest cell wanders on a flat back, so take the middle of the top centimeter.
    weights = (central - top[:, None] + 10).clip(0)
    spine = cv2.blur((weights @ near / weights.sum(1))[:, None], (1, 5))[:, 0]

    lines, stations = [np.where(top > 0, top, np.nan)], np.arange(len(top))
    for drop_mm in DROPS_MM:
        for heights, start in (
            (sections, spine),
            (sections[:, ::-1], COLUMNS - 1 - spine),
        ):  # columns run to her left
            level = (top - drop_mm)[:, None]
            outside = np.arange(COLUMNS) > start[:, None]
            past = np.argmax(outside & (heights <= level), 1)  # over a hole, and NaN if it ends in one
            before, after = heights[stations, past - 1], heights[stations, past]
            crossing = past - (level[:, 0] - after) / np.maximum(before - after, 1e-3)
            lines.append(np.where((past > 0) & (before > level[:, 0]), (crossing - start) * CELL_MM, np.nan))
    return spine, np.array(lines, np.float32)


def contour_features(back: Back) -> np.ndarray:
    """The `FEATURES`: the spine's height, and how far from it the back has dropped by each amount."""
    return trace_contours(back)[1].ravel()
