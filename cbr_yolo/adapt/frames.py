"""Pick varied frames from a farm's footage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from cbr_yolo.errors import InputError
from cbr_yolo.media.files import is_photo, short_names
from cbr_yolo.media.footage import skim
from cbr_yolo.progress import Progress, silent

CANDIDATES = 240
MOST_FRAMES = 80
SIDE_PX = 1280


@dataclass(frozen=True)
class Frame:
    """An RGB frame, and a name for it that says where it came from. One from a video has no `photo`."""

    name: str
    image: np.ndarray
    photo: Path | None = None

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """A small color copy, to recognize the same picture by."""
        return cv2.resize(self.image[::4, ::4], (64, 64), interpolation=cv2.INTER_AREA).astype(np.int16)


def pick_frames(files: Sequence[Path], skipped: list[InputError], progress: Progress = silent) -> list[Frame]:
    """Up to `MOST_FRAMES` frames that differ the most, in the order of the footage."""
    names, frames = short_names(files), []
    for path, time_s, image in skim(files, CANDIDATES, SIDE_PX, skipped):
        stem = str(Path(names[path]).with_suffix("")).replace("/", "_").replace("\\", "_")[-120:]
        frames.append(
            Frame(f"{stem}_{time_s:.1f}s" if time_s else stem, image, path if is_photo(path) else None)
        )
        progress("Picking frames", len(frames), None)
    if len(frames) <= MOST_FRAMES:
        return frames
    looks = np.stack([outline(frame.image).ravel() for frame in frames])
    picked, distances = [0], np.full(len(frames), np.inf)
    while len(picked) < MOST_FRAMES:  # each time, the frame least like any picked so far
        distances = np.minimum(distances, np.abs(looks - looks[picked[-1]]).mean(1))
        distances[picked[-1]] = -1
        picked.append(int(distances.argmax()))
    return [frames[index] for index in sorted(picked)]


def outline(image: np.ndarray) -> np.ndarray:
    """A small gray copy with exposure taken out, so that a passing cloud is no change."""
    small = cv2.resize(
        cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (32, 32), interpolation=cv2.INTER_AREA
    ).astype(np.float32)
    return (small - small.mean()) / (small.std() + 1)
