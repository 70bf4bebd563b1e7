"""Large separable kernel attention (Lau et al. 2024) inside SPPF: CBR-YOLO's equations 2 to 5.

The paper gives no kernel size. This uses k = 11 with dilation 2, on SPPF's concatenated maps.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv


def _separable(channels: int, size: int, dilation: int) -> list[nn.Conv2d]:
    return [
        nn.Conv2d(channels, channels, shape, padding=pad, dilation=dilation, groups=channels)
        for reach in [size // 2 * dilation]
        for shape, pad in (((1, size), (0, reach)), ((size, 1), (reach, 0)))
    ]


class LSKA(nn.Module):
    """Weigh each feature by an attention map with a k x k field, built from 1-D kernels."""

    def __init__(self, channels: int, k: int = 11, dilation: int = 2) -> None:
        super().__init__()
        self.attention = nn.Sequential(
            *_separable(channels, 2 * dilation - 1, 1),
            *_separable(channels, k // dilation | 1, dilation),
            nn.Conv2d(channels, channels, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.attention(x) * x


class SPPFLSKA(nn.Module):
    """Pool at three growing scales, attend over them all, and project."""

    def __init__(self, c_in: int, c_out: int, pool: int = 5, k: int = 11) -> None:
        super().__init__()
        hidden = c_in // 2
        self.reduce = Conv(c_in, hidden)
        self.pool = nn.MaxPool2d(pool, 1, pool // 2)
        self.lska = LSKA(4 * hidden, k)
        self.project = Conv(4 * hidden, c_out)

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.reduce(x)]
        for _ in range(3):
            maps.append(self.pool(maps[-1]))
        return self.project(self.lska(torch.cat(maps, 1)))


class LSKALayer(LSKA):
    """LSKA as a row of a model YAML, where it keeps its input's width."""

    def __init__(self, c_in: int, c_out: int) -> None:
        super().__init__(c_in)
