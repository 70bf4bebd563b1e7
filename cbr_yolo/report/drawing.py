"""Boxes and outlines on frames, in the colors that the pages use."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageColor

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.photos import fit_to, write_photo

CELL_PX = 320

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


def save_sheet(
    path: Path,
    pictures: Sequence[tuple[np.ndarray, Detections | None, str]],
    classes: Sequence[str],
    columns: int,
) -> None:
    """Lay out pictures, each with its boxes in fractions and a title, in rows."""
    colors, cells = list(class_colors(classes).values()), []
    for image, found, title in pictures:
        cell = fit_to(image, CELL_PX).copy()
        if found is not None:
            captions = [
                f"{classes[c]} {sure:.2f}" for c, sure in zip(found.classes, found.confidence, strict=True)
            ]
            draw_boxes(cell, found.boxes.clip(0, 1), captions, [colors[c] for c in found.classes])
        cell = np.pad(cell, ((20, 0), (0, CELL_PX + 4 - cell.shape[1]), (0, 0)), constant_values=255)
        cv2.putText(cell, title, (2, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
        cells.append(cell)
    rows = []
    for start in range(0, len(cells), columns):
        row = np.full(
            (max(map(len, cells[start : start + columns])), (CELL_PX + 4) * columns, 3), 255, np.uint8
        )
        for index, cell in enumerate(cells[start : start + columns]):
            row[: len(cell), index * cell.shape[1] : (index + 1) * cell.shape[1]] = cell
        rows.append(row)
    write_photo(path, np.vstack(rows))


def with_heat(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Lay a map of any size over a picture, from dark for 0 to yellow for its highest value."""
    levels = cv2.resize((heat / max(float(heat.max()), 1e-12) * 255).astype(np.uint8), image.shape[1::-1])
    return cv2.addWeighted(image, 0.45, cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1], 0.55, 0)
