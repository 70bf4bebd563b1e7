"""A decoded frame, which becomes pixels only when they are asked for, and only at that size."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import Any

import av
import numpy as np

_local = threading.local()


@dataclass(frozen=True)
class Shot:
    """`pixel_shape` is a pixel's width over its height."""

    time_s: float
    frame: Any
    pixel_shape: float = 1.0

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows them."""
        width, height = round(self.frame.width * self.pixel_shape), self.frame.height
        return (height, width) if self._turns % 2 else (width, height)

    @property
    def _turns(self) -> int:
        return int(round(self.frame.rotation / 90) % 4)

    def pixels(self, side_px: int) -> np.ndarray:
        """Upright RGB, no larger than `side_px`."""
        shown = self.frame.width * self.pixel_shape, self.frame.height
        width, height = (max(1, round(side * min(1, side_px / max(shown)))) for side in shown)
        # A converter is slow to set up for a new size, and cannot be shared between threads.
        converter = vars(_local).setdefault(str(side_px), av.video.reformatter.VideoReformatter())
        rgb = converter.reformat(self.frame, width, height, "rgb24", interpolation="AREA", threads=1)
        return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), self._turns))
