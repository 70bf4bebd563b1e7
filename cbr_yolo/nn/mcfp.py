"""The multi-convolutional focused pyramid, CBR-YOLO's neck.

The paper shows its kernel sizes only in a figure. 5, 7, 9 and 11 match its parameter counts.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import ADown, Conv


class ParallelDepthwise(nn.Module):
    """The identity plus depthwise convolutions of several sizes, summed.

    Convolution is linear, so this adds the kernels and convolves once: the same function and
    gradients for 121 multiplications a pixel in place of 276.
    """

    def __init__(self, channels: int, sizes: Sequence[int]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv2d(channels, channels, k, padding=k // 2, groups=channels) for k in sorted(sizes)
        )

    def _summed(self) -> dict[str, Tensor]:
        weights, biases = zip(*((conv.weight, conv.bias) for conv in self.branches), strict=True)
        identity = torch.ones_like(weights[0][..., :1, :1])
        size = weights[-1].shape[-1]
        padded = [F.pad(kernel, [(size - kernel.shape[-1]) // 2] * 4) for kernel in (identity, *weights)]
        return {"weight": torch.stack(padded).sum(0), "bias": torch.stack(biases).sum(0)}

    def forward(self, x: Tensor) -> Tensor:
        # Through a module, so that counters of FLOPs see the convolution.
        return torch.func.functional_call(self.branches[-1], self._summed(), x)

    def merged(self) -> nn.Module:
        """One plain convolution that does the same, for inference."""
        conv = copy.deepcopy(self.branches[-1])
        conv.load_state_dict(self._summed())
        return conv


class MCFP(nn.Module):
    """Gather P3, P4 and P5 at P4's size, and add texture from several receptive fields."""

    def __init__(self, c_in: Sequence[int], c_out: int, sizes: Sequence[int] = (5, 7, 9, 11)) -> None:
        super().__init__()
        if c_out % 6:
            raise ValueError(f"MCFP splits its output among three levels, so {c_out} must be a multiple of 6")
        self.from_p3 = ADown(c_in[0], c_out // 3)
        self.from_p4 = Conv(c_in[1], c_out // 3)
        self.from_p5 = nn.Sequential(Conv(c_in[2], c_out // 3), nn.Upsample(scale_factor=2))
        self.depthwise = ParallelDepthwise(c_out, sizes)
        self.pointwise = Conv(c_out, c_out)

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        p3, p4, p5 = levels
        x = torch.cat([self.from_p3(p3), self.from_p4(p4), self.from_p5(p5)], 1)
        return x + self.pointwise(self.depthwise(x))
