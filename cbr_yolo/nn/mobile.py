"""MobileNetV4's universal inverted bottleneck (Qin et al. 2024), for the fast variant.

It is built from Ultralytics' `Conv`, so it fuses, exports and loads under the restricted loader
as a stock layer does. Its tensors come in the order of timm's, whose ImageNet weights it takes.
"""

from __future__ import annotations

from torch import Tensor, nn
from ultralytics.nn.modules import Conv


class InvertedBottleneck(nn.Module):
    """Depthwise, expand, depthwise, project. A kernel size of 0 leaves that depthwise step out."""

    def __init__(
        self, c_in: int, c_out: int, expansion: int, k_start: int, k_middle: int, stride: int = 1
    ) -> None:
        super().__init__()
        wide = c_in * expansion
        self.residual = stride == 1 and c_in == c_out
        self.steps = nn.Sequential(
            *([Conv(c_in, c_in, k_start, g=c_in, act=False)] if k_start else []),
            Conv(c_in, wide),
            *([Conv(wide, wide, k_middle, stride, g=wide)] if k_middle else []),
            Conv(wide, c_out, act=False),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.steps(x) if self.residual else self.steps(x)
