"""Turn the teacher's proposals into training labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cbr_yolo.adapt.coat_map import SURE_COW, cell_features, coat_maps, settle
from cbr_yolo.adapt.steadiness import carry_boxes, steady_behaviors
from cbr_yolo.data.boxes import areas, frame_box, iou
from cbr_yolo.data.detections import Detections
from cbr_yolo.errors import InputError
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.training.teacher import SAME_IOU, Teacher

FEWEST_COWS = 12


def repair_labels(
    teacher: Teacher,
    student: Detector,
    images: Sequence[np.ndarray],
    proposals: Sequence[Detections],
    corrected: Sequence[bool],
    subject: object,
    progress: Progress = silent,
) -> list[Detections]:
    """Each frame's cows in fractions, with a score per behavior. A corrected frame keeps its boxes."""
    carried = carry_boxes(images, proposals)
    found = [
        given if trusted else repaired
        for given, repaired, trusted in zip(proposals, carried, corrected, strict=True)
    ]
    sure = np.concatenate([frame[frame.confidence >= SURE_COW].boxes for frame in found])
    if len(sure) < FEWEST_COWS:
        raise InputError(
            subject,
            f"too few cows to learn from: {len(sure)} sure sightings in {len(images)} frames, "
            f"and {FEWEST_COWS} are needed. Add footage with cows, or draw some boxes and pass --labels",
        )
    grids = []
    for image in images:
        grids.append(cell_features(teacher.features, image))
        progress("Learning this farm's cows and floor", len(grids), len(images))
    typical_area = float(np.median(areas(sure)))
    labels = []
    for image, boxes, coat, trusted in zip(
        images, found, coat_maps(grids, found, corrected), corrected, strict=True
    ):
        cows = boxes if trusted else settle(boxes, coat, typical_area)
        labels.append(
            Detections(cows.boxes, cows.confidence[:, None] * _behaviors(teacher, student, image, cows.boxes))
        )
        progress("Naming behaviors", len(labels), len(images))
    return steady_behaviors(images, labels)


def _behaviors(teacher: Teacher, student: Detector, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The teacher's opinion of each box, plus the starting model's where it has one. Rows sum to 1."""
    pixels, own = boxes * frame_box(image), student(image)
    opinions = teacher.classify(image, pixels) + 1e-9
    opinions = opinions / opinions.sum(1, keepdims=True) + (iou(pixels, own.boxes) > SAME_IOU) @ own.scores
    return opinions / opinions.sum(1, keepdims=True)
