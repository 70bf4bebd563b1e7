"""Read frames that a person has corrected, as CVAT and Label Studio export them for YOLO."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbr_yolo.adapt.frames import SIDE_PX, Frame
from cbr_yolo.data.behaviors import BEHAVIORS, behavior_name
from cbr_yolo.data.boxes import sizes
from cbr_yolo.data.yolo import find_dataset_yaml, read_boxes, read_dataset, read_lines
from cbr_yolo.errors import InputError
from cbr_yolo.media.files import PHOTO_SUFFIXES, find_files
from cbr_yolo.media.photos import read_reduced

NO_BEHAVIOR = -1
NOT_COWS = {"person", "people", "human", "dog", "cat", "bird"}
MOST_CORRECTED = 1000


@dataclass(frozen=True)
class Correction:
    """Boxes are in fractions. `classes` index `BEHAVIORS`, or are `NO_BEHAVIOR`."""

    frame: Frame
    boxes: np.ndarray
    classes: np.ndarray


def read_corrections(path: Path) -> list[Correction]:
    """Every photo in the dataset counts as corrected, and one with no label file as empty."""
    if find_dataset_yaml(path):
        dataset = read_dataset(path)
        names = dataset.names
        photos = list(dict.fromkeys(p for split in dataset.splits.values() for p in split))
    elif lists := [*path.glob("classes.txt"), *path.glob("*.names")]:
        names, photos = list(filter(None, read_lines(lists[0]))), find_files(path, PHOTO_SUFFIXES)
    else:
        raise InputError(path, "not a YOLO dataset: it has no data.yaml, classes.txt or obj.names")
    if len(photos) > MOST_CORRECTED:
        raise InputError(
            path,
            f"has over {MOST_CORRECTED} photos: use `yolo train` for a set this large",
        )
    ours = np.array(
        [BEHAVIORS.index(name) if name in BEHAVIORS else NO_BEHAVIOR for name in map(behavior_name, names)]
    )
    is_cow = np.array([name.lower() not in NOT_COWS for name in names])
    corrections = []
    for photo in photos:
        boxes, classes = read_boxes(photo, len(names))
        kept = is_cow[classes] & (sizes(boxes).min(1) > 0)
        corrections.append(
            Correction(Frame(photo.stem, read_reduced(photo, SIDE_PX)[0]), boxes[kept], ours[classes[kept]])
        )
    if not any(len(correction.boxes) for correction in corrections):
        raise InputError(path, "has no photo with a box. Export the images with the labels, in YOLO format")
    return corrections


def twin_of(correction: Correction, frames: Sequence[Frame]) -> int | None:
    """Which of `frames` is the same picture. Labelling tools rename files, so this goes by the pixels."""
    differences = [np.abs(frame.thumbnail - correction.frame.thumbnail).mean() for frame in frames]
    return int(np.argmin(differences)) if min(differences) < 1.5 else None
