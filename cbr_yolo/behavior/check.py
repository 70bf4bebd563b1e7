"""Check a few frames against a second look, which is how cows that a model misses are noticed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbr_yolo.data.boxes import centers, iou, match
from cbr_yolo.data.detections import SURE, Detections
from cbr_yolo.media.cameras import camera_or_folder, named_start
from cbr_yolo.media.files import is_photo
from cbr_yolo.media.footage import spread

SecondLook = Callable[[np.ndarray], Detections]
CHECK_PX = 1920
EARLY_S, CHECK_EVERY_S = 20.0, 600.0
CHECKED_FILES = 4
"""Of each camera's new files, in each run."""


@dataclass(frozen=True)
class Comparison:
    """In some frames: the cows `counted`, and how many of them a second look `confirmed`.

    `expected` is the number of cows that the second look makes likely, and `found` how many of those were
    counted. A faint sighting is a part of a cow in both.
    """

    counted: int = 0
    confirmed: int = 0
    expected: float = 0.0
    found: float = 0.0

    def __add__(self, other: Comparison) -> Comparison:
        return Comparison(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


def compare(counted: np.ndarray, second: Detections) -> Comparison:
    """Two boxes are one cow if they overlap well, or if each holds the other's center."""

    def holds(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
        middles = centers(others)
        return np.all((middles >= boxes[:, None, :2]) & (middles <= boxes[:, None, 2:]), axis=2)

    overlaps = iou(counted, second.boxes)
    same = (overlaps > 0.3) | (holds(counted, second.boxes) & holds(second.boxes, counted).T)
    paired = [column for _, column in match(same * (1 + overlaps + second.confidence) / 3, 0.1)]
    cows = (second.confidence / (1.5 * SURE)).clip(max=1)
    return Comparison(len(counted), len(paired), float(cows.sum()), float(cows[paired].sum()))


def times_to_check(length_s: float, every_s: float) -> np.ndarray:
    """An early one, and up to three more in a long video. The first sample from each is checked.

    Not the very first, by when the second look's model would not be ready.
    """
    count = min(CHECKED_FILES, 1 + int(length_s / CHECK_EVERY_S))
    times_s = min(length_s / 3, EARLY_S) + np.arange(count) * length_s / count
    return times_s // every_s * every_s - 1e-3


def files_to_check(files: Sequence[Path]) -> frozenset[Path]:
    """A few of each camera's. A video with no time in its name may be a camera of its own."""
    cameras = defaultdict(list)
    for path in files:
        cameras[camera_or_folder(path) if is_photo(path) or named_start(path) else path].append(path)
    return frozenset(path for own in cameras.values() for path in spread(own, CHECKED_FILES))
