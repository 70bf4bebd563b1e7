"""Boxes and outlines on frames, in the colors that the pages use."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import ImageColor

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.boxes import frame_box

# Okabe and Ito's palette, which color-blind readers can tell apart.
_BEHAVIOR_COLORS = dict(zip(BEHAVIORS, ("#e69f00", "#cc79a7", "#009e73", "#56b4e9"), strict=True))
_OTHER_COLORS = ("#f0e442", "#d55e00", "#999999", "#b39ddb", "#a1887f")


def class_colors(classes: Sequence[str]) -> dict[str, str]:
    """A behavior has the same color in every run."""
    others = [name for name in classes if name not in _BEHAVIOR_COLORS]
    return {
        name: _BEHAVIOR_COLORS.get(name) or _OTHER_COLORS[others.index(name) % len(_OTHER_COLORS)]
        for name in classes
    }


def draw_boxes(image: np.ndarray, boxes: np.ndarray, captions: Sequence[str], colors: Sequence[str]) -> None:
    """Draw on `image` itself. The boxes are in fractions of its size."""
    scale = max(1, max(image.shape) / 800)
    for box, caption, color in zip(
        (boxes * frame_box(image)).astype(int).tolist(), captions, colors, strict=True
    ):
        rgb = ImageColor.getrgb(color)
        cv2.rectangle(image, box[:2], box[2:], rgb, round(2 * scale))
        (width, height), below = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * scale, 1)
        x, y = min(box[0], image.shape[1] - width - 4), max(box[1], height + below)
        cv2.rectangle(image, (x, y - height - below), (x + width + 4, y), rgb, -1)
        cv2.putText(
            image,
            caption,
            (x + 2, y - below),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.45 * scale,
            (0, 0, 0),
            1,
            cv2.LINE_AA,
        )


def draw_outlines(image: np.ndarray, outlines: Sequence[np.ndarray], color: str) -> None:
    """Draw polygons, in fractions of the image's size, on `image` itself."""
    points = [(outline * image.shape[1::-1]).astype(np.int32) for outline in outlines]
    cv2.polylines(image, points, True, ImageColor.getrgb(color), 1, cv2.LINE_AA)
