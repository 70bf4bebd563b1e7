"""One view of a cow, and how each kind of scorer wants it. Training prepares views with this code too."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbr_yolo.bcs.crops import CROP_BOXES, crop_rump, view_status, whole_photo
from cbr_yolo.bcs.depth.back import Back
from cbr_yolo.bcs.depth.channels import depth_channels
from cbr_yolo.bcs.depth.contours import contour_features
from cbr_yolo.bcs.depth.hollows import hollow_features
from cbr_yolo.bcs.outline import OUTLINER, Outliner, measure_outline, straighten
from cbr_yolo.data.boxes import centers, sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.photos import fit_to
from cbr_yolo.runtime.scorer import Takes

COW_BOXES, CERTAIN_TAIL = 6.0, 0.92
FRAME_PX = 1280
"""Frames and photos are cropped at no more than this size."""
CLEAR_TAIL, ONLY_TAIL = 0.6, 0.3
"""The paper's threshold, and the lower one for the best box of a photo that should show a cow."""


@dataclass(frozen=True)
class Crop:
    """`size` is the tail box's side as a share of the frame's longer one, or NaN."""

    image: np.ndarray
    size: float
    status: str

    @classmethod
    def of(cls, image: np.ndarray, box: np.ndarray | None) -> Crop:
        """Around a tail box, or with None the whole photo."""
        crop = whole_photo(image) if box is None else crop_rump(image, box)
        size = math.nan if box is None else float(sizes(box).max() / max(image.shape))
        return cls(crop, size, view_status(crop, box, image.shape[1::-1]))


def trust_in(found: Detections) -> np.ndarray:
    """Each box's confidence, lowered if a surer tail is within a cow's length: it may be her head."""
    confidence, middles = found.confidence, centers(found.boxes)
    near = np.linalg.norm(middles[:, None] - middles, axis=2) < COW_BOXES * sizes(found.boxes).max(
        1, initial=0
    )
    overshadowed = (near & (confidence > confidence[:, None])).any(1) & (confidence < CERTAIN_TAIL)
    return np.where(overshadowed, confidence / 2, confidence)


def tails_in_photo(found: Detections) -> Detections:
    """The boxes that count where no track can vouch for them, surest first."""
    return found[trust_in(found) >= np.where(np.arange(len(found)), CLEAR_TAIL, ONLY_TAIL)]


class Preparer:
    """Turns a view into a scorer's input, or raises `Unscorable`. `folder` holds the outliner."""

    def __init__(self, takes: Takes, side_px: int, folder: Path) -> None:
        self.takes, self.side_px = takes, side_px
        self.outliner = Outliner(folder / OUTLINER) if takes == "outline" else None

    def __call__(self, view: Crop | Back) -> np.ndarray:
        if isinstance(view, Back):
            if self.takes == "channels":
                return fit_to(depth_channels(view), self.side_px)
            return hollow_features(view) if self.takes == "hollows" else contour_features(view)
        if self.outliner is None:
            return fit_to(view.image, self.side_px)
        shape, hooks = straighten(*self.outliner(view.image))
        return measure_outline(shape, hooks * CROP_BOXES * view.size)
