"""How well the fast model agrees with the accurate one. That is not accuracy: both can be wrong."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cbr_yolo.adapt.frames import Frame
from cbr_yolo.data.behaviors import looks_lying
from cbr_yolo.data.boxes import frame_box, iou, match
from cbr_yolo.data.detections import SURE, Detections
from cbr_yolo.runtime.detector import Detector

SAME_IOU = 0.4


def keep_aside(count: int) -> list[int]:
    """A sixth of the frames, in pairs from across the footage."""
    return [index for n, index in enumerate(reversed(range(count))) if n % 12 < min(2, count / 4)]


def agreement(detector: Detector, frames: Sequence[Frame], answers: Sequence[Detections]) -> float:
    """F1 over the cows. Boxes that overlap earn half, and the rest if both or neither lie.

    The `answers` are in fractions. A faint one may be found or missed at no cost. With no cow, it is 0.
    """
    agreed, total = 0, 0
    for frame, theirs in zip(frames, answers, strict=True):
        mine = detector(frame.image).sure().scaled(1 / frame_box(frame.image))
        same_posture = np.equal.outer(*(looks_lying(d.scores, detector.card.classes) for d in (mine, theirs)))
        pairs = match(iou(mine.boxes, theirs.boxes) * (0.8 + 0.2 * theirs.confidence), 0.8 * SAME_IOU)
        agreed += sum(1 + int(same_posture[pair]) for pair in pairs)
        total += len(mine) + len({*np.flatnonzero(theirs.confidence >= SURE + 0.15), *(b for _, b in pairs)})
    return agreed / max(total, 1)
