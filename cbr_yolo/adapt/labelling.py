"""Turn the teacher's proposals, and a person's corrections, into training labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbr_yolo.adapt.coat_map import SURE_COW, cell_features, coat_maps
from cbr_yolo.adapt.corrections import NO_BEHAVIOR, Correction, twin_of
from cbr_yolo.adapt.frames import Frame
from cbr_yolo.adapt.settling import UsualSize, doubt, settle
from cbr_yolo.adapt.steadiness import carry_boxes, steady_behaviors
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.boxes import frame_box, iou
from cbr_yolo.data.detections import Detections
from cbr_yolo.errors import InputError
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.training.teacher import SAME_IOU, Teacher

FEWEST_COWS = 12


@dataclass(frozen=True)
class Labelled:
    """For each frame: its cows, in fractions and with a score per behavior, and how far to trust them."""

    frames: list[Frame]
    cows: list[Detections]
    doubts: list[float]
    corrected: list[bool]


def label_frames(
    teacher: Teacher,
    student: Detector,
    picked: Sequence[Frame],
    proposals: Sequence[Detections],
    corrections: Sequence[Correction],
    subject: object,
    progress: Progress = silent,
) -> Labelled:
    """A correction replaces the frame that it is a copy of, or else is added. `subject` is for errors."""
    frames, found = dict(enumerate(picked)), dict(enumerate(proposals))
    given: dict[int, Correction] = {}
    for correction in corrections:
        index = twin_of(correction, picked)
        index = len(frames) if index is None or index in given else index
        frames[index], given[index] = correction.frame, correction
        found[index] = Detections(correction.boxes, np.ones((len(correction.boxes), 1)))
    images, corrected = [frame.image for frame in frames.values()], [index in given for index in frames]

    carried = carry_boxes(images, list(found.values()), corrected)
    sure = np.concatenate([frame[frame.confidence >= SURE_COW].boxes for frame in carried])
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

    usual, cows, doubts = UsualSize(sure), [], []
    for index, coat in enumerate(coat_maps(grids, carried, corrected)):
        chosen = carried[index] if corrected[index] else settle(carried[index], coat, usual)
        cows.append(Detections(chosen.boxes, _behaviors(teacher, student, images[index], chosen.boxes)))
        doubts.append(0.0 if corrected[index] else doubt(chosen, coat, usual))
        progress("Naming behaviors", len(cows), len(images))
    cows = steady_behaviors(images, cows)
    for index, correction in given.items():
        named = correction.classes != NO_BEHAVIOR
        cows[index].scores[named] = np.eye(len(BEHAVIORS))[correction.classes[named]]
    return Labelled(list(frames.values()), cows, doubts, corrected)


def _behaviors(teacher: Teacher, student: Detector, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The teacher's opinion of each box, plus the starting model's where it has one. Rows sum to 1."""
    pixels, own = boxes * frame_box(image), student(image)
    opinions = teacher.classify(image, pixels) + 1e-9
    opinions = opinions / opinions.sum(1, keepdims=True) + (iou(pixels, own.boxes) > SAME_IOU) @ own.scores
    return opinions / opinions.sum(1, keepdims=True)
