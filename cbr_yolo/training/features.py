"""DINOv2's features (Oquab et al. 2023), which students imitate and the teacher classifies."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cbr_yolo.data.boxes import centers, frame_box, sizes
from cbr_yolo.media.photos import fit_to
from cbr_yolo.nn.precision import as_batch, fast_precision, standardize
from cbr_yolo.training.pretrained import load_transformer

ENCODER = "facebook/dinov2-small"
PATCH_PX = 14
CROP_CELLS = 14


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

    def of_boxes(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Describe what is in each box, from a square crop that shows a little of its surroundings."""
        side = CROP_CELLS * PATCH_PX
        described = [np.zeros((0, 2 * self.width), np.float32)]
        for start in range(0, len(boxes), 16):
            crops = np.stack([_square_crop(image, box, side) for box in boxes[start : start + 16]])
            tokens = self.tokens(as_batch(torch.from_numpy(crops)), (CROP_CELLS, CROP_CELLS))
            middle = tokens[:, 1:].unflatten(1, (CROP_CELLS, CROP_CELLS))[:, 3:-3, 3:-3].mean((1, 2))
            described.append(torch.cat([tokens[:, 0], middle], 1).cpu().numpy())
        return np.concatenate(described)

    def grid(self, images: Tensor, cells: Sequence[int]) -> Tensor:
        """The cells' features as a map, N x width x rows x columns."""
        return self.tokens(images, cells)[:, 1:].unflatten(1, tuple(cells)).permute(0, 3, 1, 2)


def _square_crop(image: np.ndarray, box: np.ndarray, side_px: int) -> np.ndarray:
    """Padded with gray, and never widened to a square: that would take in her neighbors."""
    reach = 0.55 * sizes(box) + 2
    x1, y1, x2, y2 = (
        np.concatenate([centers(box) - reach, centers(box) + reach]).clip(0, frame_box(image)).astype(int)
    )
    crop = fit_to(image[y1:y2, x1:x2], side_px)
    down, across = (side_px - side for side in crop.shape[:2])
    return cv2.copyMakeBorder(
        crop,
        down // 2,
        down - down // 2,
        across // 2,
        across - across // 2,
        cv2.BORDER_CONSTANT,
        value=(114,) * 3,
    )
