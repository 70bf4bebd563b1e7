"""The shape that every scoring network has, the heads that the papers give them, and their losses."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.squeezenet import Fire

from cbr_yolo.nn.precision import standardize

DISTILL_TEMPERATURE = 4.0


class Classifier(nn.Module):
    """`frozen` and then `body` make a map, and `head` its logits. Only the first `channels` are read."""

    def __init__(
        self, frozen: nn.Module, body: nn.Module, head: nn.Module, gray: bool, channels: int
    ) -> None:
        super().__init__()
        self.frozen, self.body, self.head = frozen.requires_grad_(False), body, head
        self.gray, self.channels = gray, channels

    def fixed_features(self, images: Tensor) -> Tensor:
        """The part that training never changes, from RGB in 0 to 1."""
        if self.gray:
            images = images.mean(1, keepdim=True).expand(-1, 3, -1, -1)
        return self.frozen(standardize(images)[:, : self.channels])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The head's probabilities, or its one score, and a description of the picture."""
        found = self.body(self.fixed_features(images))
        logits = self.head(found)
        return logits.softmax(1) if logits.shape[1] > 1 else logits, found.mean((2, 3))


class Ensemble(nn.Module):
    """A weighted mean of its members' probabilities. The first member describes the picture."""

    def __init__(self, members: list[Classifier]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.shares = nn.Parameter(torch.ones(len(members)) / len(members), requires_grad=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        outputs = [member(images) for member in self.members]
        return torch.stack([chances for chances, _ in outputs], -1) @ self.shares, outputs[0][1]


def make_head(kind: str, width: int, classes: int) -> nn.Sequential:
    """`linear`, `yolo` (YOLOv5's), or the depth paper's `dense` and `fire`, whose sizes are our choice."""
    pooled = nn.AdaptiveAvgPool2d(1), nn.Flatten()
    if kind == "yolo":
        widen = nn.Conv2d(width, 1280, 1, bias=False), nn.BatchNorm2d(1280), nn.SiLU()
        return nn.Sequential(*widen, *pooled, nn.Linear(1280, classes))
    if kind == "fire":
        fires = Fire(width, 64, 256, 256), Fire(512, 64, 256, 256)
        for layer in nn.Sequential(*fires).modules():  # as SqueezeNet does, or the signal fades
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_uniform_(layer.weight)
        return nn.Sequential(*fires, nn.Dropout(0.5), nn.Conv2d(512, classes, 1), *pooled)
    if kind == "dense":
        return nn.Sequential(
            nn.Flatten(), nn.LazyLinear(256), nn.ReLU(), nn.Dropout(0.5), nn.Linear(256, classes)
        )
    return nn.Sequential(*pooled, nn.Linear(width, classes))


def ordinal_loss(logits: Tensor, classes: Tensor, scores: Tensor) -> Tensor:
    """Cross entropy against a bell around the true score, so that a near miss costs less than a far one."""
    return F.cross_entropy(logits, (-(((scores - scores[classes, None]) / 0.25) ** 2)).softmax(1))


def distillation_loss(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """Hinton's softened divergence."""
    student, teacher = ((x / DISTILL_TEMPERATURE).log_softmax(1) for x in (logits, teacher_logits))
    return F.kl_div(student, teacher, reduction="batchmean", log_target=True) * DISTILL_TEMPERATURE**2
