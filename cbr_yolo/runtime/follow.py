"""Follow cows through a video with optical flow, between looks by the accurate model."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from cbr_yolo.data.boxes import centers, frame_box, iou, match, share_inside, sizes
from cbr_yolo.data.detections import FAINT, SURE, Detections
from cbr_yolo.runtime.accurate import AccurateDetector
from cbr_yolo.runtime.context import drop_duplicates, partness

Pixels = Callable[[int], np.ndarray]
"""Gives a frame as RGB, no larger than that many pixels. Large ones cost, so they are asked for seldom."""

FLOW_PX = 384
PATCHES_PER_S = 400
"""The accurate model's allowance for each second of video. A look takes 950 to 3,800."""
SAVED_S = 14.0
"""How much of the allowance may be saved up for when a cow gets up or walks off."""
SHORTEST_WAIT_S, LONGEST_WAIT_S = 1.5, 60.0
CHANGED_LEVELS = 14
CHANGED_SHARE = 0.0005
"""A frame is worth a look if this share of its pixels differ from the last look's by `CHANGED_LEVELS`."""
URGENT_SHARE = 0.4
"""Of one cow's box."""
SAME_IOU = 0.3
LEAST_NEWS = 0.25
"""The weight of a new look at a cow whose pixels have not changed. The rest is on the looks before it."""
_POINTS = np.stack(np.meshgrid(*[(-0.22, 0, 0.22)] * 2), -1).reshape(-1, 2)


class Follower:
    """Give it one camera's frames in order. Its boxes are in fractions of the frame.

    Its allowance counts in the video's time and the model's patches, and not in the machine's time.
    """

    def __init__(self, detector: AccurateDetector, longest_step_s: float) -> None:
        self.detector, self.longest_step_s = detector, longest_step_s
        self._time_s = self._looked_s = -np.inf
        self._gray = self._looked_gray = np.zeros((0, 0), np.uint8)
        self._cows = Detections(np.zeros((0, 4)), np.zeros((0, len(detector.card.classes))))
        self._counted, self._allowance = np.zeros(0, bool), 0.0

    def __call__(self, time_s: float, pixels: Pixels) -> Detections:
        gray, step_s = cv2.cvtColor(pixels(FLOW_PX), cv2.COLOR_RGB2GRAY), time_s - self._time_s
        self._allowance = min(self._allowance + PATCHES_PER_S * step_s, PATCHES_PER_S * SAVED_S)
        if step_s > self.longest_step_s or gray.shape != self._gray.shape:
            self._allowance = PATCHES_PER_S * SAVED_S
            self._believe(self._look(time_s, pixels, gray))
        else:
            self._cows = Detections(carry_boxes(self._cows.boxes, self._gray, gray), self._cows.scores)
            if self._allowance > 0 and time_s - self._looked_s >= SHORTEST_WAIT_S:
                changed = changed_pixels(self._looked_gray, gray)
                if self._worth_a_look(time_s, changed):
                    self._believe(update_cows(self._cows, self._look(time_s, pixels, gray), changed))
        self._time_s, self._gray = time_s, gray
        return self._cows[self._counted]

    def _believe(self, cows: Detections) -> None:
        """A faint cow is remembered but not given out: held for seconds, she would pass for a steady one."""
        self._cows, self._counted = cows, cows.confidence * (1 - partness(cows)) >= SURE

    def _worth_a_look(self, time_s: float, changed: np.ndarray) -> bool:
        """The more a cow has changed, the deeper into its savings it goes."""
        if changed.mean() <= CHANGED_SHARE:
            return time_s - self._looked_s >= LONGEST_WAIT_S
        urgency = share_changed(self._cows.boxes, changed).max(initial=0) / URGENT_SHARE
        return bool(self._allowance >= (1 - urgency) * PATCHES_PER_S * SAVED_S)

    def _look(self, time_s: float, pixels: Pixels, gray: np.ndarray) -> Detections:
        image, patches = pixels(self.detector.card.side_px), self.detector.patches
        found = self.detector(image)
        self._allowance -= self.detector.patches - patches
        self._looked_s, self._looked_gray = time_s, gray
        return found.scaled(1 / frame_box(image))


def changed_pixels(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Where two gray frames differ by more than a sensor's noise."""
    return cv2.absdiff(cv2.blur(before, (3, 3)), cv2.blur(now, (3, 3))) > CHANGED_LEVELS


def share_changed(boxes: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """Of each box's pixels."""
    return share_inside(boxes * frame_box(changed), changed.view(np.uint8))


def carry_boxes(boxes: np.ndarray, before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Move each box by the median flow of nine points on the cow's body."""
    if not len(boxes):
        return boxes
    size = np.array(now.shape[::-1])
    starts = ((centers(boxes)[:, None] + _POINTS * sizes(boxes)[:, None]) * size).astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before, now, starts.reshape(-1, 1, 2), None, winSize=(11, 11), maxLevel=2
    )
    moves = (ends.reshape(starts.shape) - starts) * found.reshape(len(boxes), -1, 1)
    return (boxes + np.tile(np.median(moves, 1) / size, 2)).clip(0, 1)


def update_cows(known: Detections, seen: Detections, changed: np.ndarray) -> Detections:
    """Weigh a new look against the earlier ones, cow by cow.

    Where the pixels are as they were, the cow is too, and a different answer is the model's noise. Where
    they have changed, the new look is the one to believe.
    """
    overlaps = iou(known.boxes, seen.boxes)
    # Sure boxes pair first, so that a faint duplicate cannot keep alive a cow that has moved on.
    worth = (overlaps >= SAME_IOU) * overlaps * np.outer(known.confidence, seen.confidence)
    pairs = np.array(match(worth, 1e-3), int).reshape(-1, 2)
    missed, new = (
        np.delete(np.arange(len(side)), rows) for side, rows in zip((known, seen), pairs.T, strict=True)
    )

    def blank(found: Detections) -> Detections:
        return Detections(found.boxes, np.zeros_like(found.scores))

    before = Detections.joined([known[pairs[:, 0]], known[missed], blank(seen[new])])
    after = Detections.joined([seen[pairs[:, 1]], blank(known[missed]), seen[new]])
    news = (LEAST_NEWS + 1.5 * share_changed(after.boxes, changed)).clip(max=1)[:, None]
    cows = Detections(
        before.boxes + news * (after.boxes - before.boxes),
        before.scores + news * (after.scores - before.scores),
    )
    return drop_duplicates(
        cows[np.argsort(-cows.confidence, kind="stable")[: np.sum(cows.confidence >= FAINT)]]
    )
