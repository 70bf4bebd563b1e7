"""A few frames from across a user's files, to calibrate or train a model on."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from cbr_yolo.errors import InputError
from cbr_yolo.media.files import is_photo
from cbr_yolo.media.photos import read_reduced
from cbr_yolo.media.video import Video

Item = TypeVar("Item")
CLOSEST_S = 0.4


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, evenly spaced from the first to the last."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def skim(
    files: Sequence[Path], count: int, side_px: int, skipped: list[InputError]
) -> Iterator[tuple[Path, float, np.ndarray]]:
    """About `count` frames from across the files, in order, each with its file and time.

    A file that cannot be read is added to `skipped`.
    """
    files = spread(files, count)
    each = -(-count // len(files))
    for path in files:
        try:
            if is_photo(path):
                yield path, 0.0, read_reduced(path, side_px)[0]
            else:
                video = Video(path)
                every_s = max(CLOSEST_S, (video.declared_s or each) / each)
                yield from (
                    (path, *frame) for frame in itertools.islice(video.glimpses(every_s, side_px), each)
                )
        except InputError as error:
            skipped.append(error)


def some_frames(files: Sequence[Path]) -> list[np.ndarray]:
    """Enough frames to quantize a model on. Unreadable files are for the run itself to report."""
    return [image for _, _, image in skim(files, 48, 1280, skipped=[])]
