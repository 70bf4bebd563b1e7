"""A small U-Net that outlines the cow in the middle of a crop, and says which way she faces."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Outliner(nn.Module):
    """`encoder` returns maps at strides 2 to 32, of these `widths`. Out come a logit a pixel, and (x, y)."""

    def __init__(self, encoder: nn.Module, widths: list[int]) -> None:
        super().__init__()
        self.encoder = encoder
        outs = [16, 24, 32, 64, 64]
        self.sideways = nn.ModuleList(
            nn.Conv2d(c_in, c_out, 1) for c_in, c_out in zip(widths, outs, strict=True)
        )
        self.merges = nn.ModuleList(
            nn.Sequential(nn.Conv2d(c_in, c_out, 3, 1, 1, bias=False), nn.BatchNorm2d(c_out), nn.ReLU())
            for c_in, c_out in zip(outs, [16, *outs[:-1]], strict=True)
        )
        self.mask, self.heading = nn.Conv2d(16, 1, 1), nn.Linear(widths[-1] * 4, 2)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.encoder(
            F.group_norm(images.sqrt(), 1, eps=1e-4)
        )  # so that a dim crop reads as a bright one
        x: Tensor | int = 0
        for level in reversed(range(len(maps))):
            merged = self.merges[level](x + self.sideways[level](maps[level]))
            x = F.interpolate(merged if level else self.mask(merged), scale_factor=2.0, mode="bilinear")
        assert isinstance(x, Tensor)
        return x[:, 0], self.heading(torch.flatten(F.adaptive_avg_pool2d(maps[-1], 2), 1))
