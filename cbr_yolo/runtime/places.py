"""Where cows lie at one camera, which tells lying from standing where looks do not, as from above."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbr_yolo.data.behaviors import is_lying
from cbr_yolo.data.boxes import sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.runtime.scenes import shows_scene

MOST_LOGIT = 3.0
"""A clear look at a cow outweighs her place."""


@dataclass(frozen=True)
class Places:
    """A logistic regression on `box_terms`, and the `scene` that it holds for."""

    weights: list[float]
    bias: float
    scene: str

    def weigh(self, found: Detections, image: np.ndarray, classes: Sequence[str]) -> Detections:
        """Boxes are in fractions. At another camera, or one that was moved, they come back as they are."""
        if not shows_scene(image, [self.scene]):
            return found
        logits = (box_terms(found.boxes) @ self.weights + self.bias).clip(-MOST_LOGIT, MOST_LOGIT)
        scores = found.scores * np.exp(np.outer(logits, [is_lying(name) for name in classes]))
        return Detections(found.boxes, scores * (found.confidence / scores.sum(1))[:, None])


def box_terms(boxes: np.ndarray) -> np.ndarray:
    """Each box's sides, width and height."""
    return np.hstack([boxes, sizes(boxes)])
