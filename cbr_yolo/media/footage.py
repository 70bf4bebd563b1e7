"""A few frames from across a user's files, to calibrate a model on."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from cbr_yolo.errors import InputError
from cbr_yolo.media.files import is_photo
from cbr_yolo.media.photos import fit_to, read_photo
from cbr_yolo.media.video import Video

Item = TypeVar("Item")
LONGEST_LOOK_S = 300


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, evenly spaced from the first to the last."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def some_frames(files: Sequence[Path], count: int = 48, side_px: int = 1280) -> list[np.ndarray]:
    """About `count` frames. Unreadable files are passed over: the run itself reports them."""
    files = spread(files, count)
    each = -(-count // len(files))
    frames = []
    for path in files:
        with contextlib.suppress(InputError):
            if is_photo(path):
                frames.append(fit_to(read_photo(path), side_px))
            else:
                video = Video(path)
                every_s = min(video.declared_s or each, LONGEST_LOOK_S / len(files)) / each
                frames += [image for _, image in itertools.islice(video.sample(every_s, side_px), each)]
    return frames
