"""StarNet (Ma et al. 2024), the backbone of CBR-YOLO.

The paper's text gives an expansion of 4, but 3 is what matches its parameter counts.
"""

from __future__ import annotations

from torch import Tensor, nn
from ultralytics.nn.modules import Conv


class StarBlock(nn.Module):
    """Multiply two projections of one map: a cheap route into a quadratic feature space."""

    def __init__(self, channels: int, expansion: int) -> None:
        super().__init__()
        wide = channels * expansion
        self.mix_in = Conv(channels, channels, 7, g=channels, act=False)
        self.gate = nn.Sequential(nn.Conv2d(channels, wide, 1), nn.ReLU6())
        self.value = nn.Conv2d(channels, wide, 1)
        self.project = Conv(wide, channels, 1, act=False)
        self.mix_out = nn.Conv2d(channels, channels, 7, padding=3, groups=channels)

    def forward(self, x: Tensor) -> Tensor:
        y = self.mix_in(x)
        return x + self.mix_out(self.project(self.gate(y) * self.value(y)))


class StarStage(nn.Sequential):
    """Halve the map with a 3x3 convolution, then apply `depth` star blocks."""

    def __init__(self, c_in: int, c_out: int, depth: int = 1, expansion: int = 3) -> None:
        super().__init__(
            Conv(c_in, c_out, 3, 2, act=False), *(StarBlock(c_out, expansion) for _ in range(depth))
        )


class StarStem(nn.Sequential):
    """The first 3x3 convolution, with stride 2."""

    def __init__(self, c_in: int, c_out: int) -> None:
        super().__init__(Conv(c_in, c_out, 3, 2, act=nn.ReLU6()))
