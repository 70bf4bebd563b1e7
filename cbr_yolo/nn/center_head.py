"""The accurate model's head: from a frozen encoder's features to cows' centers, boxes and behaviors.

It follows CenterNet (Zhou et al. 2019), with TTFNet's elliptical targets (Liu et al. 2020): every cell near
a cow's center predicts her box and behavior, so a click anywhere on her has both.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class CenterHead(nn.Module):
    """A small U-Net. Its maps have two cells, each way, for each of the encoder's.

    Takes N x rows x columns x channels. Returns N x 2 rows x 2 columns x (5 + classes): the logit of a
    center, the logarithms of the distances to the box's four sides in cells, and the classes' logits.
    """

    def __init__(self, channels: int, classes: int, width: int = 128) -> None:
        super().__init__()
        self.channels = channels
        self.dropout = nn.Dropout2d(0.1)
        self.project = _conv(channels, width, 1)
        self.near = _conv(width, width)
        self.down = nn.ModuleList(nn.Sequential(_conv(width, width, 3, 2), _conv(width, width)) for _ in "12")
        self.up = nn.ModuleList(_conv(width, width) for _ in "12")
        self.enlarge = nn.Sequential(
            nn.Conv2d(width, 4 * 48, 1), nn.PixelShuffle(2), nn.ReLU(), _conv(48, 48)
        )
        self.boxes = nn.Conv2d(48, 5, 1)
        self.behaviors = nn.Sequential(_conv(2 * width, width, 1), nn.Conv2d(width, classes, 1))
        # Zero while the rest learns. `add_probe` fits it afterwards, as a second opinion on behavior.
        self.probe = nn.Conv2d(channels, classes, 1).requires_grad_(False)
        for values in self.probe.parameters():
            nn.init.zeros_(values)
        with torch.no_grad():
            self.boxes.bias.copy_(torch.tensor([-4.0, 1.3, 1.3, 1.3, 1.3]))  # type: ignore[union-attr]

    def forward(self, features: Tensor) -> Tensor:
        features = features.permute(0, 3, 1, 2)
        projected = self.project(self.dropout(features))
        levels = [projected + self.near(projected)]
        for down in self.down:
            levels.append(down(levels[-1]))
        merged = levels.pop()
        for up in self.up:
            finer = levels.pop()
            merged = finer + up(finer + F.interpolate(merged, finer.shape[2:]))
        behaviors = self.behaviors(torch.cat([merged, projected], 1)) + self.probe(features)
        behaviors = F.interpolate(behaviors, scale_factor=2.0)
        return torch.cat([self.boxes(self.enlarge(merged)), behaviors], 1).permute(0, 2, 3, 1)
