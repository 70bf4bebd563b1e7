"""A layer and a box loss of your own. docs/training.md shows how to use this file."""

from torch import nn
from ultralytics.utils.metrics import bbox_iou

from cbr_yolo.plugin.registry import register_box_loss, register_layer


@register_layer
class SqueezeExcite(nn.Module):
    """The YAML row `[-1, 1, SqueezeExcite, [64, 4]]` builds `SqueezeExcite(c_in, 64, 4)`."""

    def __init__(self, c_in, c_out, reduction=4):
        super().__init__()
        self.project = nn.Conv2d(c_in, c_out, 1)
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(c_out, c_out // reduction, 1),
            nn.ReLU(),
            nn.Conv2d(c_out // reduction, c_out, 1),
            nn.Sigmoid(),
        )

    def forward(self, x):
        x = self.project(x)
        return x * self.gate(x)


@register_box_loss
def giou(predicted, true, image_size):
    """Takes N x 4 boxes in pixels and returns N overlaps. The loss is 1 minus this."""
    return bbox_iou(predicted, true, xywh=False, GIoU=True)[:, 0]
