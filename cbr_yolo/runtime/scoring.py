"""Score a detector on labelled photos, exactly as the farm commands run it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.yolo import read_boxes
from cbr_yolo.media.photos import read_photo
from cbr_yolo.metrics.boxes import average_precision
from cbr_yolo.runtime.detector import Detector


def score_detector(detector: Detector, photos: Sequence[Path]) -> dict[str, float]:
    """Average precision on photos whose labels number the classes as the detector does."""
    found, truths = [], []
    for photo in photos:
        image = read_photo(photo)
        boxes, classes = read_boxes(photo, len(detector.card.classes))
        found.append(detector(image, least=0.002))
        truths.append((boxes * frame_box(image), classes))
    return average_precision(found, truths, detector.card.classes)
