"""Choose, among a frame's possible boxes, those that best explain where its cows are."""

from __future__ import annotations

import itertools

import cv2
import numpy as np
from scipy.stats import theilslopes

from cbr_yolo.adapt.coat_map import SURE_COW, cells_in_any, cells_inside
from cbr_yolo.data.boxes import areas, centers, covered, frame_box, intersections, iou
from cbr_yolo.data.detections import Detections
from cbr_yolo.training.teacher import without_groups_and_parts

LEAST_SCORE = 0.3


class UsualSize:
    """How large a cow is at each height in the frame: under a fixed camera, nearer cows are lower."""

    def __init__(self, sure_boxes: np.ndarray) -> None:
        boxes = sure_boxes[:: 1 + len(sure_boxes) // 1000]
        heights, log_areas = centers(boxes)[:, 1], np.log(areas(boxes))
        self.span = np.quantile(heights, [0.1, 0.9])
        self.slope = theilslopes(log_areas, heights).slope if np.ptp(self.span) > 0.15 else 0.0
        self.level = np.median(log_areas - self.slope * heights)

    def ratios(self, boxes: np.ndarray) -> np.ndarray:
        """Each box's area over that of a usual cow in its place."""
        return areas(boxes) / np.exp(self.level + self.slope * centers(boxes)[:, 1].clip(*self.span))


def settle(found: Detections, coat: np.ndarray, usual: UsualSize) -> Detections:
    """`coat` is the frame's map of cow cells. Boxes are in fractions."""
    cores = cells_inside(found.boxes, coat.shape, 0.6)
    filled = (cores * coat).sum((1, 2)) / cores.sum((1, 2))
    scored = Detections(found.boxes, (np.sqrt(found.confidence) * filled)[:, None])
    scored = _split_pairs(scored, usual)
    wholes = cells_inside(scored.boxes, coat.shape) & (coat > 0.5)
    explained, kept = np.zeros(coat.shape, bool), []
    for row in np.argsort(-scored.confidence, kind="stable"):
        new = (wholes[row] & ~explained).sum() / max(1, wholes[row].sum())
        # A sure box may be mostly behind another cow. A faint one must bring something new.
        if scored.confidence[row] > LEAST_SCORE and new > (
            0.15 if found.confidence[row] >= SURE_COW else 0.5
        ):
            kept.append(int(row))
            explained |= wholes[row]
    chosen = _rejoin_parts(without_groups_and_parts(scored[kept]), usual)
    return Detections.joined([chosen, _left_over(chosen, coat, usual)])


def _split_pairs(found: Detections, usual: UsualSize) -> Detections:
    """Two cows side by side can pass for one large one. If each has a box too, those take its score."""
    ratios, scores = usual.ratios(found.boxes), found.scores.copy()
    inside, overlaps = covered(found.boxes, found.boxes) > 0.75, iou(found.boxes, found.boxes)
    for row in np.flatnonzero((ratios > 1.5) & (found.confidence > LEAST_SCORE)):
        members = np.flatnonzero(
            inside[:, row] & (ratios > 0.5) & (ratios < 0.7 * ratios[row]) & (found.confidence > 0.15)
        )
        if pairs := [list(pair) for pair in itertools.combinations(members, 2) if overlaps[pair] < 0.25]:
            pair = max(pairs, key=lambda pair: found.confidence[pair].sum())
            scores[pair], scores[row] = np.maximum(scores[pair], scores[row]), 0
    return Detections(found.boxes, scores)


def _left_over(chosen: Detections, coat: np.ndarray, usual: UsualSize) -> Detections:
    """Boxes around the cow-sized patches of the map that no box holds."""
    left = (coat > 0.5) & ~cells_in_any(chosen.boxes, coat.shape, 1.1)
    solid = cv2.morphologyEx(left.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    stats = cv2.connectedComponentsWithStats(solid)[2][1:]
    boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) / frame_box(coat)
    ratios = usual.ratios(boxes)
    # Beside a cow, a small patch is more often her head or her shadow than another cow.
    beside = intersections(boxes + 0.04 * np.array([-1, -1, 1, 1]), chosen.boxes).any(1)
    plausible = (
        (ratios > np.where(beside, 0.45, 0.25)) & (ratios < 2) & (covered(boxes, chosen.boxes).sum(1) < 0.3)
    )
    return Detections(boxes, np.full((len(boxes), 1), LEAST_SCORE))[plausible]


def _rejoin_parts(found: Detections, usual: UsualSize) -> Detections:
    """A rail can cut a head from its body. Give a small, faint box to the cow that it touches."""
    part = (usual.ratios(found.boxes) < 0.35) & (found.confidence < 0.5)
    touching = intersections(found.boxes + 0.01 * np.array([-1, -1, 1, 1]), found.boxes) * ~part
    part &= touching.sum(1) > 0
    boxes = found.boxes.copy()
    for row in np.flatnonzero(part):
        both = boxes[[row, touching[row].argmax()]]
        boxes[touching[row].argmax()] = [*both.min(0)[:2], *both.max(0)[2:]]
    return Detections(boxes, found.scores)[~part]


def doubt(chosen: Detections, coat: np.ndarray, usual: UsualSize) -> float:
    """How likely a frame's labels are wrong: a weak box, one large enough for two, or cow with no box."""
    weak = 1 - chosen.confidence.min(initial=1)
    oversize = (usual.ratios(chosen.boxes).max(initial=0) - 1.3).clip(0, 1)
    unboxed = ((coat - 0.2).clip(0) * ~cells_in_any(chosen.boxes, coat.shape, 1.1)).mean()
    return float(
        weak + oversize + min(1, 10 * unboxed / np.exp(usual.level + usual.slope * usual.span.mean()))
    )
