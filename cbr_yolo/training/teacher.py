"""The teacher: DETR finds animals, and a linear probe on DINOv2 names each one's behavior."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import safetensors.numpy
from scipy.special import softmax

from cbr_yolo.data.boxes import areas, covered, frame_box, iou, sizes
from cbr_yolo.data.detections import FAINT, Detections, merge_overlaps
from cbr_yolo.nn.precision import use_all_cores
from cbr_yolo.paths import WEIGHTS
from cbr_yolo.runtime.card import ModelCard
from cbr_yolo.training.features import Features
from cbr_yolo.training.finder import AnimalFinder, View
from cbr_yolo.training.torch_engine import check_device

FOLDER = WEIGHTS / "teacher"
PROBE = "probe.safetensors"
VIEWS = (View(), View(mirrored=True))
SAME_IOU = 0.5


class Teacher:
    """A `Detector` that is far slower than a YOLO, and knows more of the world."""

    def __init__(self, device: str = "cpu") -> None:
        use_all_cores()
        self.card = ModelCard.read(FOLDER)
        self.probe = safetensors.numpy.load_file(FOLDER / PROBE)
        self.finder, self.features = AnimalFinder(check_device(device)), Features(device)

    def __call__(self, image: np.ndarray, least: float = FAINT) -> Detections:
        found = vote([self.finder(image, view) for view in VIEWS], VIEWS)
        found = without_groups_and_parts(found[found.confidence >= least]).scaled(frame_box(image))
        # DETR is surer than a YOLO of equally good boxes. Squaring lets them share thresholds.
        found = Detections(found.boxes, found.scores**2 * self.classify(image, found.boxes))
        return found[found.confidence >= least]

    def classify(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Each behavior's probability. What a row lacks of 1 is the chance that it is no cow."""
        logits = self.features.of_boxes(image, boxes) @ self.probe["weight"].T + self.probe["bias"]
        return softmax(logits, 1)[:, :-1]


def tally(ballots: Sequence[Detections]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct boxes among several lists, and each list's confidence in each: boxes x lists."""
    boxes = merge_overlaps(Detections.joined([ballot.pooled() for ballot in ballots]), SAME_IOU).boxes
    return boxes, np.stack(
        [((iou(boxes, b.boxes) > SAME_IOU) * b.confidence).max(1, initial=0) for b in ballots], 1
    )


def vote(ballots: Sequence[Detections], views: Sequence[View]) -> Detections:
    """Merge what several views found. A box scores its mean over the views that could see it whole."""
    boxes, votes = tally(ballots)
    could_see = (covered(boxes, np.array([view.window for view in views], float)) > 0.99) | (votes > 0)
    return Detections(boxes, (votes.sum(1) / could_see.sum(1).clip(1))[:, None])[sizes(boxes).min(1) > 0.005]


def without_groups_and_parts(found: Detections) -> Detections:
    """Drop a box that mostly lies in a surer one, and one that is little more than surer ones together."""
    kept: list[int] = []
    for row in np.argsort(-found.confidence, kind="stable"):
        box, surer = found.boxes[[row]], found.boxes[kept]
        is_part = covered(box, surer).max(initial=0) > 0.8 and found.confidence[row] < 0.9
        members = surer[covered(surer, box)[:, 0] > 0.8]
        if not is_part and areas(members).sum() < 0.35 * areas(box)[0]:
            kept.append(int(row))
    return found[kept]
