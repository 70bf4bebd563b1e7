"""The fast variant's head: a single 1x1 convolution per branch, straight on the neck's maps."""

from __future__ import annotations

from collections.abc import Sequence

from torch import nn
from ultralytics.nn.modules import Conv, Detect


class SlimDetect(Detect):
    """Like the stock head, with one 1x1 layer where it has two 3x3 layers."""

    def __init__(self, nc: int, reg_max: int = 1, ch: Sequence[int] = ()) -> None:
        super().__init__(nc, reg_max, ch=ch)
        self.cv2, self.cv3 = (
            nn.ModuleList(nn.Sequential(Conv(c, c), nn.Conv2d(c, outputs, 1)) for c in ch)
            for outputs in (4 * reg_max, nc)
        )
