"""Photos with boxes, in one form whichever tool exported them."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import ExifTags

from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import open_photo

# For each EXIF orientation: whether x and y swap, and then whether each is mirrored.
_TURNS = {2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1), 5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}
SPLIT_NAMES = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


@dataclass(frozen=True)
class Labelled:
    """`boxes` are fractions of the upright photo, and `names` are their classes. Background has none."""

    photo: Path
    boxes: np.ndarray
    names: list[str]
    split: str | None = None


@dataclass
class LabelledSet:
    """`faults` are the photos or labels that could not be read, and are not among `items`."""

    names: list[str] = field(default_factory=list)
    items: list[Labelled] = field(default_factory=list)
    faults: list[InputError] = field(default_factory=list)

    def class_ids(self, item: Labelled) -> np.ndarray:
        """An item's classes as places in `names`."""
        return np.array([self.names.index(name) for name in item.names], int)


def photo_shape(photo: Path) -> tuple[tuple[int, int], tuple[int, int, int]]:
    """The upright width and height, and how the stored pixels are turned to get there."""
    with open_photo(photo) as image:
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), (0, 0, 0))
        # Pillow already gives a TIFF's size upright.
        return (image.height, image.width) if turn[0] and image.format != "TIFF" else image.size, turn


def as_fractions(photo: Path, boxes_px: list[list[float]], labelled_size: tuple[float, float]) -> np.ndarray:
    """Boxes that were drawn on a picture of `labelled_size`, or (0, 0) if the tool did not say.

    A tool that ignores EXIF shows a turned photo on its side, and its size gives that away.
    """
    size, (swap, *mirrored) = photo_shape(photo)
    labelled_size = labelled_size if min(labelled_size) > 0 else size
    corners = np.array(boxes_px, float).reshape(-1, 2, 2) / labelled_size
    if not ((corners > -0.25) & (corners < 1.25)).all():
        raise InputError(photo, f"a box lies outside the {labelled_size[0]:g} x {labelled_size[1]:g} picture")
    if swap and (labelled_size[0] > labelled_size[1]) != (size[0] > size[1]):
        corners = np.where(mirrored, 1 - corners[..., ::-1], corners[..., ::-1])
    return np.sort(corners, 1).reshape(-1, 4).clip(0, 1)


def split_in(path: Path, root: Path) -> str | None:
    """The split that a folder or file name below `root` states."""
    words = [word for part in path.relative_to(root).parts[:-1] for word in part.lower().split("_")]
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None)
