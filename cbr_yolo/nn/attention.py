"""The two gates that the tail-scorer paper puts on EfficientNet-B0's last map."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torchvision.ops import SqueezeExcitation


def squeeze_excitation(channels: int) -> nn.Module:
    """Its equation 1. A reduction of 16 gives the published 0.21 M parameters."""
    return SqueezeExcitation(channels, channels // 16)


class SpatialAttention(nn.Module):
    """Its equations 2 and 3. They hold 98 parameters, and not the 0.07 M of its Table 6."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)).sigmoid()
