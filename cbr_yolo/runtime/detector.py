"""Detectors: pictures in, boxes out. A YOLO's decoding is here, whichever engine runs its network."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from cbr_yolo.data.boxes import centers, frame_box
from cbr_yolo.data.detections import FAINT, Detections, merge_overlaps
from cbr_yolo.media.photos import fit_to
from cbr_yolo.runtime.card import ModelCard

SSD_SAME_IOU = 0.45

Engine = Callable[[np.ndarray], tuple[np.ndarray, ...]]
"""From height x width x 3 bytes to a network's two outputs.

A YOLO's are distances (4 x cells) and logits (classes x cells). Others' are boxes and scores, by rows.
"""


class Detector(Protocol):
    """Anything that finds cows in an RGB image of any size."""

    card: ModelCard

    def __call__(self, image: np.ndarray, least: float = FAINT) -> Detections:
        """Boxes in the image's own pixels, with a confidence of `least` or more."""


class YoloDetector:
    """Runs a YOLO on a rectangle no larger than the image needs."""

    def __init__(self, card: ModelCard, engine: Engine) -> None:
        self.card, self.engine = card, engine

    def __call__(self, image: np.ndarray, least: float = FAINT) -> Detections:
        fitted = fit_to(image, self.card.side_px)
        padded = pad_to_stride(fitted, max(self.card.strides))
        distances, logits = self.engine(padded)
        share = least / len(logits)  # the best class holds at least this much of the confidence
        cells = np.flatnonzero(logits.max(0) > np.log(share / (1 - share)))
        points, strides = (part[cells] for part in _cells(padded.shape[:2], tuple(self.card.strides)))
        boxes = (points + distances[:, cells].T * (-1, -1, 1, 1)) * strides
        found = Detections(
            boxes.clip(0, frame_box(fitted)), 1 / (1 + np.exp(-logits[:, cells].T.clip(-50, 50)))
        )
        found = found[(found.confidence >= least) & (found.boxes[:, 2:] > found.boxes[:, :2]).all(1)]
        return merge_overlaps(found).scaled(frame_box(image) / frame_box(fitted))


def pad_to_stride(image: np.ndarray, stride: int) -> np.ndarray:
    """Add gray below and to the right, up to a multiple of the stride."""
    below, right = (-side % stride for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(114,) * 3)


@functools.lru_cache(64)
def _cells(shape: tuple[int, int], strides: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's center as (x, y, x, y) in strides, and its stride, in the network's order."""
    grids = [np.indices((shape[0] // s, shape[1] // s)).reshape(2, -1)[[1, 0, 1, 0]].T + 0.5 for s in strides]
    return np.concatenate(grids), np.repeat(strides, [len(grid) for grid in grids])[:, None]


class BoxDetector:
    """Runs a network that decodes its own boxes, as the SSDs and Faster R-CNN do, on a padded square.

    A box may reach past the frame, which tells that the animal does.
    """

    def __init__(self, card: ModelCard, engine: Engine) -> None:
        self.card, self.engine = card, engine

    def __call__(self, image: np.ndarray, least: float = FAINT) -> Detections:
        fitted = fit_to(image, self.card.side_px)
        found = Detections(*self.engine(pad_to_stride(fitted, self.card.side_px)))
        found = found[(found.confidence >= least) & (centers(found.boxes) < fitted.shape[1::-1]).all(1)]
        return merge_overlaps(found, SSD_SAME_IOU).scaled(frame_box(image) / frame_box(fitted))
