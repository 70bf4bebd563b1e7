"""The work done on one file, here or on a cluster's worker."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cbr_yolo.behavior.observation import Photo, load_photo, observe_photo, observe_video
from cbr_yolo.behavior.zones import Zones
from cbr_yolo.errors import InputError
from cbr_yolo.media.files import is_photo
from cbr_yolo.runs.batch import Parts
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.load import load_detector

_worker = threading.local()


@dataclass(frozen=True)
class ObserveJob:
    """`detector` is one, or the arguments from which each worker thread loads its own.

    Only the `shown` files keep example frames. `on_share` is told how much of a file is done.
    `photos` reads them ahead.
    """

    detector: Detector | tuple[tuple[str, Any], ...]
    every_s: float
    zones: Zones
    shown: frozenset[Path]
    on_share: Callable[[Path, float], None] | None = None
    photos: Callable[[Path], Photo] | None = None

    def __call__(self, path: Path, parts: Callable[[], Parts]) -> bytes:
        detector = self.detector
        if isinstance(detector, tuple):
            loaded = vars(_worker).setdefault("detectors", {})
            detector = loaded.get(detector) or loaded.setdefault(detector, load_detector(**dict(detector)))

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
                path, detector, self.every_s, path in self.shown, on_sample, parts()
            ).to_bytes()
        photo = self.photos(path) if self.photos else load_photo(path, detector.card.side_px)
        on_sample(photo[1], 0, None)
        return observe_photo(photo, detector, path in self.shown).to_bytes()
