"""YOLOv7's head without its anchors: one 1x1 convolution for boxes and one for classes, at each level."""

from __future__ import annotations

from collections.abc import Sequence

from torch import nn
from ultralytics.nn.modules import Detect


class PlainDetect(Detect):
    """`ch` are the levels' channels."""

    def __init__(self, nc: int, reg_max: int = 16, ch: Sequence[int] = ()) -> None:
        super().__init__(nc, reg_max, ch=ch)
        self.cv2, self.cv3 = (
            nn.ModuleList(nn.Sequential(nn.Conv2d(c, n, 1)) for c in ch) for n in (4 * reg_max, nc)
        )
