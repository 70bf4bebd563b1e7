"""Follow tails from frame to frame, and keep the best views of each cow's pass.

Distances are in tail boxes, about 40 cm each. Two cows nose to tail have tails over five boxes apart,
so a tail may jump three and stay hers: a turning cow, or a recorder that drops frames, needs that.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from cbr_yolo.bcs.crops import LEAST_IN_FRAME, OK, share_in_frame
from cbr_yolo.bcs.views import CLEAR_TAIL, FRAME_PX, Crop, trust_in
from cbr_yolo.data.boxes import centers, frame_box, match, sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.shots import Shot

VIEWS = 5
FAINT_TAIL, NEW_TAIL = 0.15, 0.5
FARTHEST, NEAR = 3.0, 1.3
MISSED_S, TURN_S = 0.6, 1.0
LOST_S, GONE_S = 12.0, 4.0
"""How long she may go unseen: in the frame, and after reaching its edge."""
LEAST_EVIDENCE = 1.6


@dataclass(frozen=True)
class View:
    """A crop, how good it is, and the locator's score for each of its classes."""

    time_s: float
    quality: float
    crop: Crop
    classes: np.ndarray


@dataclass
class Pass:
    """One cow under the camera. `views` are her best, the best first."""

    start_s: float
    end_s: float
    box: np.ndarray
    origin: np.ndarray
    at_edge: bool = False
    confidences: list[float] = field(default_factory=list)
    travel: float = 0.0
    views: list[View] = field(default_factory=list)

    @property
    def is_cow(self) -> bool:
        """A hand or a bucket can look like a tail for a moment, or forever, but it does not walk."""
        evidence = sum(confidence for confidence in self.confidences if confidence >= CLEAR_TAIL)
        lasted = (
            self.end_s - self.start_s >= TURN_S or self.at_edge
        )  # a cow does not vanish at once, mid-frame
        return (
            lasted
            and evidence >= LEAST_EVIDENCE
            and (self.travel > 0.5 or float(np.mean(self.confidences)) > 0.9)
        )

    def may_return(self, time_s: float, others: list[Pass]) -> bool:
        """She is waited for, unless another cow has come in since she was last seen."""
        replaced = any(other.start_s > self.end_s and other.is_cow for other in others)
        return not replaced and time_s - self.end_s <= (GONE_S if self.at_edge or not self.is_cow else LOST_S)

    def nearness(self, time_s: float, boxes: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """From 1 where she was, to 0 where she cannot be."""
        side, away_s = sizes(self.box).max(), time_s - self.end_s
        moves = (centers(boxes) - centers(self.box)) / side
        far = np.linalg.norm(moves, axis=1)
        # A faint box may be anything, so it only keeps her where she just was.
        possible = far <= np.where(
            trust >= NEW_TAIL, min(FARTHEST, NEAR + 5 * away_s), NEAR * (away_s <= TURN_S)
        )
        if away_s > MISSED_S:  # the next cow comes from behind her, by the way that she came in
            course = (centers(self.box) - self.origin) / side
            ahead = moves @ course >= -NEAR * np.linalg.norm(course)
            turning = (away_s <= TURN_S) & (np.linalg.norm(moves + course, axis=1) > 2)
            possible &= (far <= NEAR) | ((ahead | turning) & (not self.at_edge or self.travel < 1))
        return possible * (1 - far / (FARTHEST + 1)) * (1 if away_s <= MISSED_S else 0.3)


class PassFinder:
    """Give it each sampled frame in turn. Its memory does not grow with the video."""

    def __init__(self) -> None:
        self.open: list[Pass] = []

    def add(self, shot: Shot, image: np.ndarray, found: Detections) -> list[Pass]:
        """`found` are the tails in `image`, a small copy of the shot. Returns the passes that have ended."""
        time_s, found = shot.time_s, found[trust_in(found) >= FAINT_TAIL]
        trust = trust_in(found)
        waiting = [one.may_return(time_s, self.open) for one in self.open]
        ended = [one for one, waits in zip(self.open, waiting, strict=True) if not waits and one.is_cow]
        self.open = [one for one, waits in zip(self.open, waiting, strict=True) if waits]

        nearness = np.array([one.nearness(time_s, found.boxes, trust) for one in self.open]).reshape(
            len(self.open), len(found)
        )
        owners = {row: self.open[number] for number, row in match(nearness * (0.2 + trust) / 1.2, 0.02)}
        large = None
        for row, (box, confidence) in enumerate(zip(found.boxes, trust.tolist(), strict=True)):
            if row not in owners:
                # A second box on the same rump, or a faint one, starts nothing.
                others = [np.linalg.norm(centers(box - found.boxes[other])) for other in owners]
                if confidence < NEW_TAIL or min(others, default=np.inf) < NEAR * sizes(box).max():
                    continue
                owners[row] = Pass(time_s, time_s, box, centers(box))
                self.open.append(owners[row])
            one, in_frame = owners[row], share_in_frame(box, image.shape[1::-1])
            one.end_s, one.box, one.at_edge = time_s, box, in_frame < 0.85
            one.confidences = [*one.confidences[-200:], confidence]
            one.travel = max(one.travel, float(np.linalg.norm(centers(box) - one.origin) / sizes(box).max()))

            # The middle of the frame sees her from straight above.
            off_center = np.linalg.norm(centers(box / frame_box(image)) - 0.5)
            quality = (
                confidence * in_frame**2 * (1 - off_center / 2) * (1 if in_frame >= LEAST_IN_FRAME else 0.01)
            )
            if len(one.views) < VIEWS or quality > one.views[-1].quality + 0.01:
                large = shot.pixels(FRAME_PX) if large is None else large
                crop = Crop.of(large, box / frame_box(image) * frame_box(large))
                view = View(time_s, quality * (1 if crop.status == OK else 0.01), crop, found.scores[row])
                one.views = sorted([*one.views, view], key=lambda kept: -kept.quality)[:VIEWS]
        return ended

    def finish(self) -> list[Pass]:
        """End the passes that are still open."""
        ended, self.open = [one for one in self.open if one.is_cow], []
        return ended
