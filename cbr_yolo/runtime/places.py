"""Where cows lie at one camera, which tells lying from standing where looks do not, as from above."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbr_yolo.data.behaviors import is_lying
from cbr_yolo.data.boxes import sizes
from cbr_yolo.data.detections import Detections

SCENE_CELLS = (32, 18)
SAME_SCENE = 0.35
MOST_LOGIT = 3.0
"""A clear look at a cow outweighs her place."""


@dataclass(frozen=True)
class Places:
    """A logistic regression on `box_terms`, and the `scene` that it holds for: `scene_of`, in hexadecimal."""

    weights: list[float]
    bias: float
    scene: str

    def weigh(self, found: Detections, image: np.ndarray, classes: Sequence[str]) -> Detections:
        """Boxes are in fractions. At another camera, or one that was moved, they come back as they are."""
        known = np.frombuffer(bytes.fromhex(self.scene), np.uint8)
        if not same_scene(known, scene_of(image)):
            return found
        logits = (box_terms(found.boxes) @ self.weights + self.bias).clip(-MOST_LOGIT, MOST_LOGIT)
        scores = found.scores * np.exp(np.outer(logits, [is_lying(name) for name in classes]))
        return Detections(found.boxes, scores * (found.confidence / scores.sum(1))[:, None])


def box_terms(boxes: np.ndarray) -> np.ndarray:
    """Each box's sides, width and height."""
    return np.hstack([boxes, sizes(boxes)])


def scene_of(image: np.ndarray) -> np.ndarray:
    """The direction of the edges in each part of a picture, which night and day leave much the same."""
    small = cv2.resize(image, np.multiply(SCENE_CELLS, 6).tolist(), interpolation=cv2.INTER_AREA)
    down, across = np.gradient(small.mean(2))
    edges = cv2.resize(
        np.dstack([across**2 - down**2, 2 * across * down, across**2 + down**2]),
        SCENE_CELLS,
        interpolation=cv2.INTER_AREA,
    )
    return (128 + 127 * edges[..., :2] / (edges[..., 2:] + 0.1)).astype(np.uint8).ravel()


def same_scene(first: np.ndarray, second: np.ndarray) -> bool:
    """By their correlation. A blank picture is like no other."""
    return bool(first.std() * second.std() > 0 and np.corrcoef(first, second)[0, 1] >= SAME_SCENE)
