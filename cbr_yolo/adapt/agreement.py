"""How well a detector agrees with the teacher's labels. That is not accuracy: both can be wrong."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cbr_yolo.adapt.labelling import Labelled
from cbr_yolo.data.behaviors import BEHAVIORS, LYING
from cbr_yolo.data.boxes import frame_box, iou, match
from cbr_yolo.runtime.detector import Detector


def keep_aside(labelled: Labelled) -> list[int]:
    """A sixth of the uncorrected frames, in pairs from across the footage."""
    everything = range(len(labelled.frames))
    free = [index for index in everything if not labelled.corrected[index]] or list(everything)
    return [index for n, index in enumerate(reversed(free)) if n % 12 < min(2, len(free) / 4)]


def agreement(detector: Detector, labelled: Labelled, indices: Sequence[int]) -> float:
    """F1 over the cows. Boxes that overlap by half earn half, and the rest if both or neither lie."""
    lying, agreed, total = BEHAVIORS.index(LYING), 0, 0
    for index in indices:
        image, theirs = labelled.frames[index].image, labelled.cows[index]
        mine = detector(image).sure().scaled(1 / frame_box(image))
        same_posture = np.equal.outer(mine.classes == lying, theirs.classes == lying)
        agreed += sum(1 + int(same_posture[pair]) for pair in match(iou(mine.boxes, theirs.boxes), 0.5))
        total += len(mine) + len(theirs)
    return agreed / total if total else 1.0
