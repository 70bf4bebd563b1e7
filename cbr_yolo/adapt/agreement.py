"""How well a detector agrees with the teacher's labels. That is not accuracy: both can be wrong."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cbr_yolo.data.behaviors import BEHAVIORS, LYING
from cbr_yolo.data.boxes import frame_box, iou, match
from cbr_yolo.data.detections import Detections
from cbr_yolo.runtime.detector import Detector


def agreement(detector: Detector, images: Sequence[np.ndarray], labels: Sequence[Detections]) -> float:
    """F1 over the cows. Two boxes agree if they overlap by half, and both or neither are lying."""
    lying, agreed, total = BEHAVIORS.index(LYING), 0, 0
    for image, theirs in zip(images, labels, strict=True):
        mine = detector(image).sure().scaled(1 / frame_box(image))
        same_posture = np.equal.outer(mine.classes == lying, theirs.classes == lying)
        agreed += 2 * len(match(iou(mine.boxes, theirs.boxes) * same_posture, 0.5))
        total += len(mine) + len(theirs)
    return agreed / total if total else 1.0
