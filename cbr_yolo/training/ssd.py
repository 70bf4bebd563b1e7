"""Both SSDs, on torchvision's anchors, head and loss: how to build, train and export them."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.detection import ssd300_vgg16
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.ssd import SSD
from torchvision.ops import box_iou

from cbr_yolo.nn.dense_ssd import DenseInception
from cbr_yolo.nn.precision import as_batch, fast_precision, standardize
from cbr_yolo.training.loop import Batch

IMPROVED, ORIGINAL = "improved-ssd", "ssd300"
SIDES_PX = {IMPROVED: 448, ORIGINAL: 300}
ANCHORS_PX = (44, 96, 180, 300, 448)
UNSURE_IOU = 0.35


class Ssd(nn.Module):
    """From N x 3 x S x S RGB in 0 to 1 to every anchor's box in pixels, and its class probabilities.

    The improved SSD's anchors are fixed in pixels, so it can learn on smaller pictures than it runs on.
    """

    def __init__(self, method: str, class_count: int) -> None:
        super().__init__()
        if method == ORIGINAL:
            self.ssd = ssd300_vgg16(weights=None, weights_backbone=None, num_classes=class_count + 1)
        else:
            self.ssd = SSD(DenseInception(), _anchor_maker(448), (448, 448), class_count + 1)
            for layer in self.ssd.head.classification_head.module_list:  # nearly every anchor is background
                layer.bias.data[:: class_count + 1] = 5
        self.method = method

    def start_from_locator(self, tensors: dict[str, Tensor]) -> None:
        """Take a one-class SSD's weights. Each of our classes starts as an equal share of its one."""
        columns = self.ssd.head.classification_head.num_columns
        for name in [name for name in tensors if "classification_head" in name]:
            pairs = tensors[name].float().unflatten(0, (-1, 2))
            pairs[:, 1] -= math.log(columns - 1) * name.endswith("bias")
            tensors[name] = pairs[:, [0] + [1] * (columns - 1)].flatten(0, 1)
        self.load_state_dict(tensors)

    def predict(self, images: Tensor) -> tuple[dict[str, Tensor], Tensor, list[Tensor]]:
        """The head's outputs, the anchors, and the maps that they come from."""
        lifted = (
            images if self.method == ORIGINAL else (images + 0.01).sqrt()
        )  # which shows a black coat's shape
        maps = list(self.ssd.backbone(standardize(lifted)).values())
        maker = self.ssd.anchor_generator if self.method == ORIGINAL else _anchor_maker(int(images.shape[2]))
        anchors = maker(SimpleNamespace(tensors=images, image_sizes=[None]), [m[:0].float() for m in maps])[0]
        return self.ssd.head(maps), anchors, maps

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        outputs, anchors, _ = self.predict(images)
        boxes = self.ssd.box_coder.decode_single(outputs["bbox_regression"][0], anchors)
        return boxes[None], outputs["cls_logits"].softmax(-1)[..., 1:]


def _anchor_maker(side_px: int) -> Any:
    return DefaultBoxGenerator([[2]] * 4, scales=[size / side_px for size in ANCHORS_PX], clip=False)


def as_targets(batch: Batch) -> list[dict[str, Tensor]]:
    """From `stack_pictures`' boxes to torchvision's, where class 0 is the background."""
    middles, halves = batch["bboxes"][:, :2], batch["bboxes"][:, 2:] / 2
    size = middles.new_tensor(batch["img"].shape[2:0:-1]).repeat(2)
    boxes, labels = torch.cat([middles - halves, middles + halves], 1) * size, batch["cls"].long() + 1
    rows = [batch["batch_idx"] == index for index in range(len(batch["img"]))]
    return [{"boxes": boxes[mine], "labels": labels[mine]} for mine in rows]


class SsdObjective(nn.Module):
    """The paper's equation 5, with its hard negatives or, learning several times faster, with `every_anchor`.

    With `parts`, the finest map must also name the body part at each cell.
    """

    def __init__(self, model: Ssd, every_anchor: bool = False, parts: int = 0) -> None:
        super().__init__()
        self.model, self.every_anchor = model, every_anchor
        self.parts = nn.Conv2d(128, parts, 1) if parts else None

    def forward(self, batch: Batch) -> Tensor:
        images, targets, ssd = as_batch(batch["img"]), as_targets(batch), self.model.ssd
        if self.model.method == ORIGINAL:
            targets = [{**target, "boxes": target["boxes"] * 300 / images.shape[2]} for target in targets]
            images = F.interpolate(images, 300, mode="bilinear")
        with fast_precision(images.device):
            outputs, anchors, maps = self.model.predict(images)
        outputs = {name: value.float() for name, value in outputs.items()}
        overlaps = [box_iou(target["boxes"], anchors) for target in targets]
        matches = [
            ssd.proposal_matcher(one) if len(one) else one.new_full([len(anchors)], -1).long()
            for one in overlaps
        ]
        losses = ssd.compute_loss(targets, outputs, [anchors] * len(targets), matches)
        if self.every_anchor:
            wanted = torch.stack(
                [F.pad(t["labels"], (1, 0))[found + 1] for t, found in zip(targets, matches, strict=True)]
            )
            near = torch.stack([(one > UNSURE_IOU).any(0) for one in overlaps]) & (wanted == 0)
            total = F.cross_entropy(
                outputs["cls_logits"].transpose(1, 2), wanted.masked_fill(near, -100), reduction="sum"
            )
            losses["classification"] = total / (wanted > 0).sum().clamp(min=len(targets))
        loss = losses["bbox_regression"] + losses["classification"]
        if self.parts is not None:
            loss = loss + 4 * F.cross_entropy(self.parts(maps[0].float()), batch["parts"].long())
        return loss
