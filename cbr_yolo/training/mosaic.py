"""Training pictures cut from labelled photos: one view, or a mosaic of two or four."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cbr_yolo.data.boxes import areas, centers, frame_box, sizes
from cbr_yolo.data.yolo import read_boxes
from cbr_yolo.media.photos import fit_to, read_photo


@dataclass(frozen=True)
class Picture:
    """An RGB image with its boxes, in pixels, and their classes."""

    image: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray

    def turned(self, quarters: int) -> Picture:
        """Counterclockwise, as cows appear around a fisheye lens."""
        image, boxes = self.image, self.boxes
        for _ in range(quarters):
            boxes = boxes[:, [1, 2, 3, 0]] * (1, -1, 1, -1) + np.array([0, 1, 0, 1]) * image.shape[1]
            image = np.rot90(image)
        return Picture(np.ascontiguousarray(image), boxes, self.classes)


def read_picture(photo: Path, class_count: int, side_px: int = 640) -> Picture:
    """Read a dataset's photo and boxes, at the size at which the detector would see them."""
    image = fit_to(read_photo(photo), side_px)
    boxes, classes = read_boxes(photo, class_count)
    return Picture(image, boxes * frame_box(image), classes)


class Mosaics:
    """Draws from pictures at random, favoring those with a rare class."""

    def __init__(
        self,
        pictures: Sequence[Picture],
        zoom: tuple[float, float],
        weights: Sequence[float] | None = None,
        turn: float = 0.07,
        classes: Sequence[np.ndarray] | None = None,
    ) -> None:
        """`turn` is a deviation in radians. Giving each picture's `classes` spares reading them all."""
        self.pictures, self.zoom, self.turn = pictures, zoom, turn
        classes = classes or [picture.classes for picture in pictures]
        counts = np.bincount(np.concatenate(classes), minlength=1)
        rarity = np.sqrt(counts.max() / counts.clip(1))
        chances = np.array([rarity[ids].max(initial=1) for ids in classes])
        chances *= 1 if weights is None else np.array(weights)
        self.chances = chances / chances.sum()

    def draw(self, size: tuple[int, int], rng: np.random.Generator) -> Picture:
        """A picture of (width, height)."""
        image = np.empty((size[1], size[0], 3), np.uint8)
        parts = rng.choice([1, 2, 4], p=(0.45, 0.25, 0.3))
        cut_x, cut_y = (rng.uniform(0.3, 0.7, 2) * size).astype(int)
        columns = itertools.pairwise([0, cut_x, size[0]] if parts > 1 else [0, size[0]])
        rows = itertools.pairwise([0, cut_y, size[1]] if parts > 2 else [0, size[1]])
        boxes, classes = [], []
        for (x1, x2), (y1, y2) in itertools.product(columns, rows):
            view = self._view((x2 - x1, y2 - y1), rng)
            image[y1:y2, x1:x2] = view.image
            boxes.append(view.boxes + np.array([x1, y1, x1, y1]))
            classes.append(view.classes)
        return Picture(image, np.concatenate(boxes), np.concatenate(classes))

    def _view(self, size: tuple[int, int], rng: np.random.Generator) -> Picture:
        picture = self.pictures[rng.choice(len(self.pictures), p=self.chances)]
        whole = np.array(picture.image.shape[1::-1])
        scale, focus = np.exp(rng.uniform(*np.log(self.zoom))), rng.random(2) * whole
        if len(picture.boxes) and rng.random() < 0.85:
            # Keep one cow in view, neither a speck nor so large that her pose is cut off.
            box = picture.boxes[rng.integers(len(picture.boxes))]
            extent = sizes(box).clip(1)
            scale = min(max(scale, 22 / extent.max()), (size / extent).min() * rng.uniform(0.8, 1.2))
            focus = centers(box) + rng.uniform(-0.5, 0.5, 2) * (size / scale - 0.6 * extent).clip(0)
        slack = np.abs(whole - size / scale) / 2 + 0.06 * whole
        focus = focus.clip(whole / 2 - slack, whole / 2 + slack)

        angle, stretch = rng.normal(0, self.turn), np.exp(rng.normal(0, 0.08))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = turn * scale * (stretch * rng.choice([-1, 1]), 1 / stretch)
        shift = np.divide(size, 2) - linear @ focus
        image = cv2.warpAffine(picture.image, np.c_[linear, shift], size, borderValue=(114,) * 3)

        # A cow fills her box as an ellipse does, so turning her barely enlarges it.
        middles = centers(picture.boxes) @ linear.T + shift
        halves = np.sqrt(sizes(picture.boxes) ** 2 @ (linear**2).T) / 2
        boxes = np.hstack([middles - halves, middles + halves])
        inside = boxes.clip(0, frame_box(image))
        kept = (areas(inside) > 0.15 * areas(boxes)) & (sizes(inside).min(1) > 5)
        return Picture(image, inside[kept], picture.classes[kept])
