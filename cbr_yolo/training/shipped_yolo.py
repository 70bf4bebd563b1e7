"""The recipe of the shipped YOLOs."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from ultralytics.nn.tasks import DetectionModel

from cbr_yolo.cores import core_count
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.nn.precision import standardize
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runtime.card import CHECKPOINT
from cbr_yolo.training.loop import Schedule, fit
from cbr_yolo.training.objective import DetectorObjective, draw_batch, save_checkpoint
from cbr_yolo.training.pretrained import load_backbone
from cbr_yolo.training.scenes import Scenes


@dataclass(frozen=True)
class Stage:
    """A stretch of training. `distill` weighs the likeness to DINOv2, and `frozen` layers do not learn."""

    schedule: Schedule
    distill: float = 8.0
    frozen: int = 0
    barn_share: float = 0.5
    size: tuple[int, int] = (576, 416)


def new_yolo(config: str, backbone: str | None) -> Any:
    """`backbone` names timm weights whose layers the config repeats."""
    torch.manual_seed(0)
    model = DetectionModel(config, nc=len(BEHAVIORS), verbose=False)
    model.names = dict(enumerate(BEHAVIORS))
    if backbone:
        copy_backbone(model, backbone)
    return model


def train_yolo(
    model: Any, stage: Stage, scenes: Scenes, out: Path, device: str, progress: Progress = silent
) -> None:
    """Train on the training split alone, and write `out/model.pt`. It resumes from what is in `out`."""
    torch.backends.cudnn.benchmark = True
    make_batch = functools.partial(draw_batch, functools.partial(scenes.draw, stage.size, stage.barn_share))
    objective = DetectorObjective(model, device, stage.distill, stage.frozen)
    workers = 0 if device == "cpu" else core_count() - 1
    fit(objective, make_batch, stage.schedule, out / "training.state", device, workers, progress)
    save_checkpoint(model, out / CHECKPOINT)


def copy_backbone(model: Any, name: str) -> None:
    """Copy timm's ImageNet weights into a backbone that has the same tensors in the same order."""
    source = load_backbone(name)
    backbone = model.model[: len(model.yaml["backbone"])]
    backbone.load_state_dict(dict(zip(backbone.state_dict(), source.state_dict().values(), strict=False)))
    # timm standardizes its input and YOLO does not, so fold that into the first layer.
    black, white = standardize(torch.tensor([0.0, 1.0]).view(2, 1, 1, 1))
    with torch.no_grad():
        backbone[0].bn.running_mean -= (backbone[0].conv.weight * black).sum((1, 2, 3))
        backbone[0].conv.weight *= white - black
