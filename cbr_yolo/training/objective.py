"""What a detector is trained to do: find the boxes, and optionally see as DINOv2 does."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.cfg import get_cfg

from cbr_yolo.data.boxes import centers, frame_box, sizes
from cbr_yolo.nn.precision import as_batch, fast_precision, forward_for_loss
from cbr_yolo.runs.files import replacing
from cbr_yolo.training.features import Features
from cbr_yolo.training.loop import Batch
from cbr_yolo.training.mosaic import Picture


def draw_batch(draw: Callable[[np.random.Generator], Picture], count: int, rng: np.random.Generator) -> Batch:
    """Draw pictures of one size on every core, and stack them."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return stack_pictures(list(pool.map(draw, rng.spawn(count))))


def stack_pictures(pictures: Sequence[Picture]) -> Batch:
    """Pictures with their boxes, as Ultralytics' loss takes them."""
    boxes = np.concatenate([picture.boxes / frame_box(picture.image) for picture in pictures])
    return {
        "img": torch.from_numpy(np.stack([picture.image for picture in pictures])),
        "bboxes": torch.from_numpy(np.hstack([centers(boxes), sizes(boxes)])).float(),
        "cls": torch.from_numpy(np.concatenate([picture.classes for picture in pictures])).float(),
        "batch_idx": torch.cat([torch.full([len(p.classes)], float(i)) for i, p in enumerate(pictures)]),
    }


class DetectorObjective(nn.Module):
    """Ultralytics' detection loss, plus `distill` times the cosine distance to DINOv2's features.

    A thousand photos are few for learning what a cow is. Matching a foundation model at every
    cell of every augmented picture gives the small network far more to learn from.
    The first `frozen` layers do not learn.
    """

    def __init__(self, model: Any, device: str, distill: float = 0.0, frozen: int = 0) -> None:
        super().__init__()
        self.model = model.to(device).requires_grad_(True)
        model.model[:frozen].requires_grad_(False)
        model.model[-1].dfl.requires_grad_(False)
        model.args = get_cfg(overrides={"cls": 1.0})
        self.criterion = model.init_criterion()
        self.distill = distill
        if distill:
            self.features = Features(device)
            widths = [branch[0].conv.in_channels for branch in model.model[-1].cv2[1:]]
            self.projections = nn.ModuleList(
                nn.Sequential(nn.Conv2d(c, 512, 1), nn.GELU(), nn.Conv2d(512, self.features.width, 1))
                for c in widths
            )

    def forward(self, batch: Batch) -> Tensor:
        images = as_batch(batch["img"])
        outputs = forward_for_loss(self.model, images)
        loss = self.criterion(outputs, batch)[0].sum() / len(images)
        if self.distill:
            target = self.features.grid(images, outputs["feats"][1].shape[2:])
            target = target - target.mean((0, 2, 3), keepdim=True)
            for project, level in zip(self.projections, outputs["feats"][1:], strict=True):
                with fast_precision(images.device):
                    guess = project(level)
                pooled = F.avg_pool2d(target, target.shape[2] // level.shape[2])
                loss = loss + self.distill * (1 - F.cosine_similarity(guess.float(), pooled)).mean()
        return loss


def save_checkpoint(model: Any, path: Path, side_px: int = 640) -> None:
    """Write a half-precision `.pt` that stock Ultralytics loads, with no path or git detail in it."""
    model = copy.deepcopy(model).half().requires_grad_(False)
    model.args = {"task": "detect", "imgsz": side_px}
    model.yaml["yaml_file"] = Path(model.yaml.get("yaml_file", "")).name
    for name in ("criterion", "pt_path"):
        vars(model).pop(name, None)
    with replacing(path) as draft, draft.open("wb") as file:
        torch.save({"model": model, "train_args": model.args, "epoch": -1, "license": "AGPL-3.0"}, file)
