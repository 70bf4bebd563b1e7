"""From a person's marked frames to the encoded views that the head learns from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cbr_yolo.adapt.clicks import boxes_for_clicks
from cbr_yolo.adapt.labels import MarkedFrame
from cbr_yolo.data.behaviors import BEHAVIORS, EATING, LYING, STANDING, WALKING, looks_lying
from cbr_yolo.data.boxes import areas, frame_box
from cbr_yolo.media.photos import shrink
from cbr_yolo.runtime.accurate import PATCH_PX, THOROUGH, USUAL, AccurateDetector, whole_view_patches
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.centers import Example, as_bytes
from cbr_yolo.training.mosaic import Mosaics, Picture

VIEW_PX = 336
HARSHNESS = 0.3


def allowed_classes(
    behavior: str | None, looks_down: bool, classes: Sequence[str], used: set[str]
) -> np.ndarray:
    """What a cow that was marked so may be, given all the behaviors that the person `used`.

    Someone who marks only standing and lying has not said that no cow eats. And if only the lying or the
    drinking cows are marked, the others keep the posture that they seem to have, or all would look so.
    """
    if behavior is None:
        if LYING in used and used & {STANDING, WALKING, EATING}:
            return np.ones(len(classes), bool)
        return np.array([name in BEHAVIORS and (name == LYING) == looks_down for name in classes])
    also = {WALKING, *{EATING} - used} if behavior == STANDING else set()
    return np.array([name == behavior or name in also for name in classes])


def label_cows(
    frame: MarkedFrame, image: np.ndarray, start: AccurateDetector, classes: Sequence[str], used: set[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each marked cow's box, and the classes that she may be."""
    guesses = boxes_for_clicks(frame.points, start.map_cows(image, THOROUGH))
    rows = zip(frame.behaviors, looks_lying(guesses.scores, start.card.classes), strict=True)
    allowed = np.array([allowed_classes(name, lies, classes, used) for name, lies in rows], bool)
    return guesses.boxes if frame.boxes is None else frame.boxes, allowed.reshape(-1, len(classes))


def frame_examples(
    image: np.ndarray,
    boxes: np.ndarray,
    allowed: np.ndarray,
    encoder: CpuEngine,
    count: int,
    rng: np.random.Generator,
) -> list[Example]:
    """`count` views of one frame, at the sizes at which the detector will see this camera."""
    image = shrink(image, 2 * PATCH_PX * whole_view_patches(image)[0] / image.shape[1])
    picture = Picture(image, boxes * frame_box(image), np.arange(len(boxes)))
    smallest_px = np.quantile(np.sqrt(areas(picture.boxes)), 0.2) / 2 if len(boxes) else 0
    most = max([1, *(zoom.factor for zoom in USUAL if smallest_px < zoom.size_px)])
    mosaics = Mosaics([picture], zoom=(0.42, 0.5 * min(most * 1.3, 4)), turn=0.05)
    examples = []
    for _ in range(count):
        view = mosaics.draw((VIEW_PX, VIEW_PX), rng)
        features = as_bytes(encoder(as_recorded(view.image, HARSHNESS, rng))[0])
        examples.append(Example(features, view.boxes, allowed[view.classes]))
    return examples
