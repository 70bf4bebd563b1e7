"""The lightweight multi-scale feature fusion detection head of CBR-YOLO."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Detect


class ConvGN(nn.Module):
    """Convolution, group norm and SiLU. With no running statistics, the levels can share one."""

    def __init__(self, c_in: int, c_out: int, k: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(c_in, c_out, k, padding=k // 2, bias=False)
        self.norm = nn.GroupNorm(16, c_out)

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.silu(self.norm(self.conv(x)))


class LMFDDetect(Detect):
    """One set of convolutions for every level, with a learned scale on each level's boxes."""

    def __init__(self, nc: int, width: int = 64, reg_max: int = 16, ch: Sequence[int] = ()) -> None:
        super().__init__(nc, reg_max, ch=ch)
        # When it transfers weights, Ultralytics looks up `cv2[level][0].conv`, and `cv3` unless it is None.
        self.cv2 = nn.ModuleList(nn.Sequential(ConvGN(c, width, 1)) for c in ch)
        self.cv3 = None
        self.shared = nn.Sequential(ConvGN(width, width, 3), ConvGN(width, width, 3))
        self.box = nn.Conv2d(width, 4 * reg_max, 1)
        self.cls = nn.Conv2d(width, nc, 1)
        self.scales = nn.Parameter(torch.ones(len(ch)))

    def forward_head(self, x: list[Tensor], **_: object) -> dict[str, object]:
        maps = [self.shared(conv(level)) for conv, level in zip(self.cv2, x, strict=True)]
        boxes = [(self.box(level) * self.scales[i]).flatten(2) for i, level in enumerate(maps)]
        scores = [self.cls(level).flatten(2) for level in maps]
        return {"boxes": torch.cat(boxes, 2), "scores": torch.cat(scores, 2), "feats": x}

    def bias_init(self) -> None:
        """Start from about five objects in an image, as the stock head does at its middle level."""
        nn.init.constant_(self.box.get_parameter("bias"), 1.0)
        nn.init.constant_(self.cls.get_parameter("bias"), math.log(5 / self.nc / (640 / 16) ** 2))
