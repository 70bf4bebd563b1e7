"""DINOv2's features (Oquab et al. 2023), which the shipped YOLOs learn to imitate."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from cbr_yolo.nn.precision import fast_precision, standardize
from cbr_yolo.runtime.accurate import PATCH_PX
from cbr_yolo.training.pretrained import load_transformer

ENCODER = "facebook/dinov2-small"


class Features:
    """A frozen encoder. It is no torch module, so that it stays out of a student's saved state."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = device
        self.encoder = load_transformer("Dinov2Model", ENCODER).to(device)
        if fast_precision(device)._enabled:
            self.encoder.bfloat16()
        self.width = int(self.encoder.config.hidden_size)

    @torch.no_grad()
    def tokens(self, images: Tensor, cells: Sequence[int]) -> Tensor:
        """For N x 3 x H x W RGB in 0 to 1: a token for the whole, then one for each cell by rows."""
        images = F.interpolate(images.to(self.device), [n * PATCH_PX for n in cells], mode="bilinear")
        return self.encoder(pixel_values=standardize(images).to(self.encoder.dtype)).last_hidden_state.float()

    def grid(self, images: Tensor, cells: Sequence[int]) -> Tensor:
        """The cells' features as a map, N x width x rows x columns."""
        return self.tokens(images, cells)[:, 1:].unflatten(1, tuple(cells)).permute(0, 3, 1, 2)
