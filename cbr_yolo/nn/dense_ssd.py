"""The improved SSD's backbone (Huang et al. 2019): six dense blocks of six Inception units.

The paper gives each block's output shape, and leaves the units to a figure. Here a strided stem makes
the first halving, and the transitions average. In the two largest maps a unit has two branches, as in
Inception-v4's stem, because four would each be a channel or two wide. Elsewhere it is Inception-A.
Its prediction layers are "plain/dense". Here the two finer maps also read the coarser ones, because a
small tail is told from a shoulder only by the whole cow.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

UNITS = 6
STEM_CHANNELS = 8
# Each stage's output channels (the paper's Table 2), those that a unit adds, and a branch's inner width.
BLOCKS = ((32, 2, 0), (64, 4, 0), (128, 16, 16), (128, 32, 32), (128, 32, 48), (128, 32, 48))
FIRST_PREDICTING = 3


def _conv(c_in: int, c_out: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(c_in, c_out, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(c_out), nn.ReLU(inplace=True))


class StemUnit(nn.Module):
    """A 1x1 branch beside a 3x3 branch."""

    def __init__(self, c_in: int, c_out: int) -> None:
        super().__init__()
        self.point, self.square = (nn.Conv2d(c_in, c_out // 2, k, 1, k // 2, bias=False) for k in (1, 3))
        self.norm = nn.BatchNorm2d(c_out)

    def forward(self, x: Tensor) -> Tensor:
        # One convolution computes both, since a 1x1 kernel is a 3x3 with an empty rim.
        kernels = torch.cat([F.pad(self.point.weight, (1, 1, 1, 1)), self.square.weight])
        return self.norm(F.conv2d(x, kernels, padding=1)).relu_()


class InceptionUnit(nn.Module):
    """1x1, pooled, 3x3 and double 3x3 branches. Their opening 1x1 convolutions are computed as one."""

    def __init__(self, c_in: int, c_out: int, inner: int) -> None:
        super().__init__()
        self.widths = [c_out // 8, c_out // 8, inner - c_out // 4, inner]
        self.opening = _conv(c_in, 2 * inner)
        self.single = _conv(self.widths[2], c_out // 4, 3)
        self.double_ = nn.Sequential(_conv(inner, inner, 3), _conv(inner, c_out // 2, 3))

    def forward(self, x: Tensor) -> Tensor:
        point, pooled, single, double = self.opening(x).split(self.widths, 1)
        return torch.cat([point, F.avg_pool2d(pooled, 3, 1, 1), self.single(single), self.double_(double)], 1)


class DenseBlock(nn.ModuleList):
    """Each unit reads all that came before it."""

    def forward(self, x: Tensor) -> Tensor:
        for unit in self:
            x = torch.cat([x, unit(x)], 1)
        return x


class DenseInception(nn.Module):
    """Returns the maps that boxes are predicted from: strides 16, 32 and 64, and the last transition's."""

    def __init__(self) -> None:
        super().__init__()
        entries = [STEM_CHANNELS, *(width for width, _, _ in BLOCKS[:-1])]
        self.stem = _conv(3, entries[0], 3, 2)
        self.blocks = nn.ModuleList(
            DenseBlock(
                InceptionUnit(c_in, growth, inner) if inner else StemUnit(c_in, growth)
                for c_in in range(entry, entry + UNITS * growth, growth)
            )
            for entry, (_, growth, inner) in zip(entries, BLOCKS, strict=True)
        )
        self.transitions = nn.ModuleList(
            _conv(entry + UNITS * growth, width)
            for entry, (width, growth, _) in zip(entries, BLOCKS, strict=True)
        )
        self.merges = nn.ModuleList(_conv(128, 128, 3) for _ in range(2))
        self.out_channels = [128] * 4

    def freeze(self, blocks: int) -> None:
        """Stop the first blocks from learning. The first two are most of the cost of a training step."""
        self.requires_grad_(True)
        for part in (*self.blocks[:blocks], *self.transitions[:blocks], *[self.stem][:blocks]):
            part.requires_grad_(False)

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        x, maps = self.stem(x), []
        for block, transition in zip(self.blocks, self.transitions, strict=True):
            maps.append(transition(block(x)))
            x = F.avg_pool2d(maps[-1], 2, ceil_mode=True)
        maps = [*maps[FIRST_PREDICTING:], x]
        for level in reversed(range(len(self.merges))):
            maps[level] = maps[level] + self.merges[level](
                maps[level] + F.interpolate(maps[level + 1], maps[level].shape[2:])
            )
        return {str(level): found for level, found in enumerate(maps)}
