"""The recipe of the shipped behavior models."""

from __future__ import annotations

import functools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ultralytics.nn.tasks import DetectionModel

from cbr_yolo.data.behaviors import BEHAVIORS, LYING
from cbr_yolo.data.yolo import YoloDataset
from cbr_yolo.media.photos import read_photo
from cbr_yolo.nn.precision import standardize
from cbr_yolo.progress import Progress, silent
from cbr_yolo.training.barns import Barns, Sprite, cow_free_patches, drawn_sprite
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.loop import Batch, Schedule, fit
from cbr_yolo.training.mosaic import Mosaics, Picture, read_picture
from cbr_yolo.training.objective import DetectorObjective, draw_batch, save_checkpoint
from cbr_yolo.training.pretrained import load_backbone


@dataclass(frozen=True)
class Recipe:
    """How one config is trained. `backbone` names timm weights whose layers the config repeats."""

    config: str
    schedule: Schedule
    backbone: str | None = None
    distill: float = 8.0
    barn_share: float = 0.5
    drawn_cows: int = 3000
    size: tuple[int, int] = (576, 416)


def prepare_scenes(
    data: YoloDataset, cutouts: Path, drawn_cows: int, workers: int
) -> tuple[list[Picture], Barns]:
    """The training split's photos, and barns made of their cows and scenery."""
    with ProcessPoolExecutor(max(workers, 1)) as pool:
        read = functools.partial(read_picture, class_count=len(BEHAVIORS))
        pictures = list(pool.map(read, data.splits["train"], chunksize=16))
        drawn = list(pool.map(drawn_sprite, range(drawn_cows), chunksize=16))
    real = [
        Sprite(read_photo(file, "RGBA"), class_id, any_way_up=behavior == LYING)
        for class_id, behavior in enumerate(BEHAVIORS)
        for file in sorted(cutouts.glob(f"{class_id}-*"))
    ]
    rng = np.random.default_rng(0)
    return pictures, Barns(
        real + drawn, [patch for picture in pictures for patch in cow_free_patches(picture, rng)]
    )


def train_behavior_model(
    recipe: Recipe,
    data: YoloDataset,
    cutouts: Path,
    out: Path,
    device: str,
    workers: int,
    progress: Progress = silent,
) -> int:
    """Train on the training split alone, write `out/model.pt`, and return the steps taken."""
    torch.manual_seed(recipe.schedule.seed)
    torch.backends.cudnn.benchmark = True
    pictures, barns = prepare_scenes(data, cutouts, recipe.drawn_cows, workers)
    make_batch = functools.partial(_make_batch, recipe, Mosaics(pictures, zoom=(0.4, 1.7)), barns)

    model = DetectionModel(recipe.config, nc=len(BEHAVIORS), verbose=False)
    model.names = dict(enumerate(BEHAVIORS))
    if recipe.backbone:
        copy_backbone(model, recipe.backbone)
    objective = DetectorObjective(model, device, recipe.distill)
    steps = fit(objective, make_batch, recipe.schedule, out / "training.state", device, workers, progress)
    save_checkpoint(model, out / "model.pt")
    return steps


def _make_batch(recipe: Recipe, photos: Mosaics, barns: Barns, count: int, rng: np.random.Generator) -> Batch:
    def draw(rng: np.random.Generator) -> Picture:
        in_barn = rng.random() < recipe.barn_share
        picture = (barns if in_barn else photos).draw(recipe.size, rng)
        return replace(picture, image=as_recorded(picture.image, 1.0 if in_barn else 0.6, rng))

    return draw_batch(draw, count, rng)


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
