"""Follow tails from frame to frame, and keep the best views of each cow's pass.

Distances are in tail boxes, about 40 cm each. Two cows nose to tail have tails over five boxes apart.
A tail stays hers if it is near where it was, or if its cow's middle is near hers or further along her way.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cbr_yolo.bcs.crops import LEAST_IN_FRAME, OK, crop_rump, share_in_frame
from cbr_yolo.bcs.outline import OUTLINER, OUTLINER_FOLDER, Outliner
from cbr_yolo.bcs.views import CLEAR_TAIL, FRAME_PX, ONLY_TAIL, Crop, trust_in
from cbr_yolo.data.boxes import centers, frame_box, match, sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.shots import Shot

VIEWS, GLIMPSE = 5, 2
FAINT_TAIL, NEW_TAIL = 0.15, 0.5
FARTHEST, JUMP, NEAR = 3.0, 2.3, 1.3
MIDDLE_BOXES, TURNS_WITHIN = 1.6, 1.7
"""How far her middle is ahead of her tail, and how far it moves when she turns."""
MISSED_S, BRIEF_S = 0.6, 1.0
LOST_S, GONE_S = 12.0, 4.0
"""How long she may go unseen: in the frame, and after reaching its far edge."""
HEAD_BOXES = 4.8
LEAST_EVIDENCE = 1.6

Middle = Callable[[], np.ndarray]
"""The middle of a cow's body. It takes a network to find, so it is found only when asked for."""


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
    seen_s: float
    box: np.ndarray
    origin: np.ndarray
    middle: Middle
    frame_px: int
    end_s: float = 0.0
    """Her last clear sighting, less a glimpse after a long absence, which may be the next cow's head."""
    glimpses_left: int = 0
    at_edge: bool = False
    confidences: list[float] = field(default_factory=list)
    travel: float = 0.0
    sightings: int = 0
    doubled: int = 0
    """The sightings on which a surer tail was less than a cow's length away, so that this was her head."""
    views: list[View] = field(default_factory=list)

    @property
    def is_cow(self) -> bool:
        """A hand or a bucket can look like a tail for a moment, or forever, but it does not walk."""
        evidence = sum(confidence for confidence in self.confidences if confidence >= CLEAR_TAIL)
        # Nor does a cow vanish at once, in the middle of the frame.
        lasted = self.end_s - self.start_s >= BRIEF_S or self.at_edge
        return (
            lasted
            and evidence >= LEAST_EVIDENCE
            and (self.travel > 0.5 or float(np.mean(self.confidences)) > 0.9)
        )

    @property
    def is_head(self) -> bool:
        """It was often seen with a surer tail, and so is part of that cow."""
        return self.doubled >= 0.4 * self.sightings

    @property
    def at_exit(self) -> bool:
        """At the frame's edge, and not because she has backed up to where she came in."""
        return self.at_edge and float(np.linalg.norm(centers(self.box) - self.origin)) > sizes(self.box).max()

    def may_return(self, time_s: float, others: list[Pass]) -> bool:
        """She is waited for, unless another cow has come in since she was last seen."""
        replaced = any(other.start_s > self.end_s and other.is_cow for other in others)
        wait_s = MISSED_S if self.is_head else GONE_S if self.at_exit or not self.is_cow else LOST_S
        return not replaced and time_s - self.seen_s <= wait_s

    def nearness(self, time_s: float, box: np.ndarray, trust: float, middle: Middle) -> float:
        """From 1 where she was, to 0 where she cannot be. `middle` is that of the box's cow."""
        side, away_s = sizes(self.box).max(), time_s - self.seen_s
        move = centers(box - self.box) / side
        far = float(np.linalg.norm(move))
        likeness = (0.2 + trust) / 1.2 / (1 + far / 2) * (1 if away_s <= MISSED_S else 0.3)
        if far <= NEAR and away_s <= MISSED_S:
            return likeness
        # A far or late box may be on the neck of the cow behind her, whose middle is then not near hers.
        reach = self._reach(move, away_s)
        if trust < NEW_TAIL:  # a faint box may be anything, so it only keeps her where she just was
            reach = min(reach, TURNS_WITHIN) if away_s <= MISSED_S else 0.0
        if far <= NEAR and (trust >= NEW_TAIL or away_s <= BRIEF_S):
            reach = max(reach, JUMP)
        return likeness if reach and np.linalg.norm(middle() - self.middle()) < reach * side else 0.0

    def _reach(self, move: np.ndarray, away_s: float) -> float:
        """How far her middle may have gone if her tail made this move, by walking on or by turning."""
        far, course = np.linalg.norm(move), centers(self.box) - self.origin
        onward = move @ course > 0.5 * far * np.linalg.norm(course) or self.travel < 0.5
        if onward and far <= FARTHEST and not (self.at_exit and away_s > MISSED_S):
            return FARTHEST + 0.5
        if far > (3 * MIDDLE_BOXES if self.is_cow else JUMP) or away_s > GONE_S or self.glimpses_left:
            return 0.0
        return JUMP if away_s <= MISSED_S else TURNS_WITHIN


def _on_one_cow(box: np.ndarray, middle: Middle, other_box: np.ndarray, other_middle: Middle) -> bool:
    """Two boxes of one frame are on the same rump, or at two ends of the same body."""
    side = sizes(box).max()
    return bool(
        np.linalg.norm(centers(box - other_box)) < NEAR * side
        or np.linalg.norm(middle() - other_middle()) < TURNS_WITHIN * side
    )


class PassFinder:
    """Give it each sampled frame in turn. Its memory does not grow with the video."""

    def __init__(self) -> None:
        self.open: list[Pass] = []

    def add(self, shot: Shot, image: np.ndarray, found: Detections) -> list[Pass]:
        """`found` are the tails in `image`, a small copy of the shot. Returns the passes that have ended."""
        time_s, found = shot.time_s, found[trust_in(found) >= FAINT_TAIL]
        trust = trust_in(found)
        waiting = [one.may_return(time_s, self.open) for one in self.open]
        ended = [
            one for one, waits in zip(self.open, waiting, strict=True) if not waits and self._counts(one)
        ]
        self.open = [one for one, waits in zip(self.open, waiting, strict=True) if waits]

        middles = [functools.cache(functools.partial(self._middle, image, box)) for box in found.boxes]
        tails = list(zip(found.boxes, trust.tolist(), middles, strict=True))
        nearness = np.array([[one.nearness(time_s, *tail) for tail in tails] for one in self.open])
        owners = {row: self.open[number] for number, row in match(nearness, 0.01)}
        large = None
        for row, (box, confidence, middle) in enumerate(tails):
            if row not in owners:
                twins = (_on_one_cow(box, middle, found.boxes[other], middles[other]) for other in owners)
                if confidence < NEW_TAIL or any(twins):
                    continue
                owners[row] = Pass(time_s, time_s, box, centers(box), middle, max(image.shape))
                self.open.append(owners[row])
            one, in_frame = owners[row], share_in_frame(box, image.shape[1::-1])
            one.glimpses_left = GLIMPSE if time_s - one.seen_s > BRIEF_S else max(0, one.glimpses_left - 1)
            one.end_s = one.end_s if one.glimpses_left or confidence < ONLY_TAIL else time_s
            one.seen_s, one.box, one.middle, one.at_edge = time_s, box, middle, in_frame < 0.85
            one.confidences = [*one.confidences[-200:], confidence]
            one.travel = max(one.travel, float(np.linalg.norm(centers(box) - one.origin) / sizes(box).max()))

            # The middle of the frame sees her from straight above.
            off_center = np.linalg.norm(centers(box / frame_box(image)) - 0.5)
            quality = (
                confidence * in_frame**2 * (1 - off_center / 2) * (1 if in_frame >= LEAST_IN_FRAME else 0.01)
            )
            if not one.glimpses_left and (len(one.views) < VIEWS or quality > one.views[-1].quality + 0.01):
                large = shot.pixels(FRAME_PX) if large is None else large
                crop = Crop.of(large, box / frame_box(image) * frame_box(large))
                view = View(time_s, quality * (1 if crop.status == OK else 0.01), crop, found.scores[row])
                one.views = sorted([*one.views, view], key=lambda kept: -kept.quality)[:VIEWS]
        for one in owners.values():
            one.sightings += 1
            one.doubled += any(
                np.linalg.norm(centers(one.box - other.box)) < HEAD_BOXES * sizes(other.box).max()
                and np.mean(other.confidences) > np.mean(one.confidences)
                for other in owners.values()
            )
        return ended

    @functools.cached_property
    def _outliner(self) -> Outliner:
        return Outliner(OUTLINER_FOLDER / OUTLINER)

    def _middle(self, image: np.ndarray, box: np.ndarray) -> np.ndarray:
        return centers(box) + MIDDLE_BOXES * sizes(box).max() * self._outliner.heading(crop_rump(image, box))

    def _counts(self, one: Pass) -> bool:
        """What came and went on the spot, while another cow stayed in view, was part of her."""
        within = any(
            other.start_s < one.start_s and other.end_s > one.end_s for other in self.open if other.is_cow
        )
        return one.is_cow and not one.is_head and not (within and one.travel < FARTHEST)

    def finish(self) -> list[Pass]:
        """End the passes that are still open."""
        ended, self.open = [one for one in self.open if self._counts(one)], []
        return ended
