"""Inner-MPDIoU and the overlaps that CBR-YOLO compares it with. A loss is 1 minus the overlap.

Each takes N x 4 boxes (x1, y1, x2, y2) and the image's (width, height), all in pixels.
The paper's equation 8 is plain MPDIoU. Inner-MPDIoU takes its IoU term on both boxes rescaled
about their centers (Zhang et al. 2023), by a ratio that the paper does not give.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from ultralytics.utils.metrics import bbox_iou

INNER_RATIO = 0.7

Overlap = Callable[[Tensor, Tensor, Tensor], Tensor]


def _iou(predicted: Tensor, true: Tensor, ratio: float = 1.0) -> Tensor:
    def rescaled(boxes: Tensor) -> Tensor:
        return torch.cat([(boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) * ratio], 1)

    return bbox_iou(rescaled(predicted), rescaled(true), xywh=True)[:, 0]


def _corner_penalty(predicted: Tensor, true: Tensor, image_size: Tensor) -> Tensor:
    return (predicted - true).square().sum(1) / image_size.square().sum()


def ciou(predicted: Tensor, true: Tensor, image_size: Tensor) -> Tensor:
    """Complete IoU, as stock YOLO uses."""
    return bbox_iou(predicted, true, xywh=False, CIoU=True)[:, 0]


def inner_iou(predicted: Tensor, true: Tensor, image_size: Tensor, ratio: float = INNER_RATIO) -> Tensor:
    """The IoU of the two boxes, each rescaled about its center."""
    return _iou(predicted, true, ratio)


def mpdiou(predicted: Tensor, true: Tensor, image_size: Tensor) -> Tensor:
    """IoU, less the squared distances between matching corners over the squared image diagonal."""
    return _iou(predicted, true) - _corner_penalty(predicted, true, image_size)


def inner_mpdiou(predicted: Tensor, true: Tensor, image_size: Tensor, ratio: float = INNER_RATIO) -> Tensor:
    """Inner-IoU, less MPDIoU's corner distances."""
    return _iou(predicted, true, ratio) - _corner_penalty(predicted, true, image_size)


class OverlapLoss(nn.Module):
    """Ultralytics' box loss with another overlap in place of CIoU. Its distance term is kept."""

    def __init__(self, stock: nn.Module, overlap: Overlap) -> None:
        super().__init__()
        self.stock = stock
        self.overlap = overlap

    def forward(self, *arguments: Tensor) -> tuple[Tensor, Tensor]:
        _, predicted, _, true, scores, score_sum, assigned, image_hw, stride = arguments
        image, anchor = assigned.nonzero(as_tuple=True)
        # The boxes arrive in each anchor's own grid units.
        pixels = [boxes[image, anchor].float() * stride[anchor] for boxes in (predicted, true)]
        overlap = self.overlap(pixels[0], pixels[1], image_hw.flip(0).float())
        loss = ((1 - overlap) * scores[image, anchor].sum(-1)).sum() / score_sum
        return loss, self.stock(*arguments)[1]
