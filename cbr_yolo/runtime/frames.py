"""How a model is run on one camera's frames: on each, or now and then with the cows followed between."""

from __future__ import annotations

from dataclasses import dataclass

from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.runtime.accurate import AccurateDetector
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.follow import FLOW_PX, Follower, Pixels
from cbr_yolo.runtime.still import WhenChanged
from cbr_yolo.tracking.tracks import SPARSE_S, too_far_apart


class EachFrame:
    """Runs the detector on every frame that differs from the last. Its boxes are in fractions."""

    def __init__(self, detector: Detector) -> None:
        self.detect, self.side_px = WhenChanged(detector), detector.card.side_px

    def __call__(self, time_s: float, pixels: Pixels) -> Detections:
        image = pixels(self.side_px)
        return self.detect(image).scaled(1 / frame_box(image))


@dataclass(frozen=True)
class FramePlan:
    """The model for a video's frames, and whether it `follows` cows between looks."""

    detector: Detector
    follows: bool = False

    @property
    def side_px(self) -> int:
        """The size at which every frame is needed."""
        return FLOW_PX if self.follows else self.detector.card.side_px

    def start(self) -> EachFrame | Follower:
        """Begin with no memory of earlier frames."""
        if self.follows and isinstance(self.detector, AccurateDetector):
            return Follower(self.detector, 2 * SPARSE_S)
        return EachFrame(self.detector)


def plan_frames(detector: Detector, every_s: float) -> FramePlan:
    """Dense video is too much for the accurate model alone, so its student or optical flow keeps up."""
    if not isinstance(detector, AccurateDetector) or detector.every_frame or too_far_apart(every_s):
        return FramePlan(detector)
    return FramePlan(detector.fast) if detector.fast else FramePlan(detector, follows=True)
