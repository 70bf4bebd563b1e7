"""The work done on one file, here or on a cluster's worker."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cbr_yolo.behavior.check import CHECK_PX, SecondLook
from cbr_yolo.behavior.observation import Photo, load_photo, observe_photo, observe_video
from cbr_yolo.behavior.zones import Zones
from cbr_yolo.errors import InputError
from cbr_yolo.media.files import is_photo
from cbr_yolo.runs.batch import Parts
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.load import load_detector, second_look

_worker = threading.local()


@dataclass(frozen=True)
class Models:
    """A detector, and what checks it."""

    detector: Detector
    second_look: SecondLook | None


@dataclass(frozen=True)
class ObserveJob:
    """`models` are those, or the arguments from which each worker thread loads its own.

    Only the `shown` files keep example frames, and only the `checked` ones get a second look. `on_share` is
    told how much of a file is done. `photos` reads them ahead.
    """

    models: Models | tuple[tuple[str, Any], ...]
    every_s: float
    zones: Zones
    shown: frozenset[Path]
    checked: frozenset[Path]
    on_share: Callable[[Path, float], None] | None = None
    photos: Callable[[Path], Photo] | None = None

    def read_photo(self, path: Path, side_px: int) -> Photo:
        """At the size that the detector needs, or that the second look does."""
        return load_photo(path, max(side_px, CHECK_PX) if path in self.checked else side_px)

    def __call__(self, path: Path, parts: Callable[[], Parts]) -> bytes:
        models = self.models
        if isinstance(models, tuple):
            loaded = vars(_worker).setdefault("models", {})
            if models not in loaded:
                detector = load_detector(**dict(models), threads=1)
                loaded[models] = Models(detector, second_look(detector, threads=1))
            models = loaded[models]
        detector, look = models.detector, models.second_look if path in self.checked else None

        def on_sample(size: tuple[int, int], time_s: float, length_s: float | None) -> None:
            if not time_s:
                try:
                    self.zones.check(size)
                except InputError as error:
                    raise InputError(path, str(error)) from error
            if self.on_share:
                self.on_share(path, min(1, time_s / (length_s or math.inf)))

        if not is_photo(path):
            return observe_video(
                path, detector, self.every_s, path in self.shown, look, on_sample, parts()
            ).to_bytes()
        photo = self.photos(path) if self.photos else self.read_photo(path, detector.card.side_px)
        on_sample(photo[1], 0, None)
        return observe_photo(photo, detector, path in self.shown, look).to_bytes()
