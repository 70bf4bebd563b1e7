"""What `yolo train` does differently for a YAML with `weather` or `fast_cpu`."""

from __future__ import annotations

import random
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch
from ultralytics.data.dataset import YOLODataset
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import LOGGER
from ultralytics.utils.torch_utils import unwrap_model

from cbr_yolo.nn.precision import forward_for_loss, reuse_memory, use_all_cores
from cbr_yolo.plugin.wrapping import wrap
from weather_synth import random_weather

Stock = Callable[..., Any]


def patch(train: ModuleType) -> None:
    """Called once, right after Ultralytics' module has been imported."""
    wrap(train.DetectionTrainer, "build_dataset", _build_dataset)
    wrap(train.DetectionTrainer, "_setup_train", _set_up)
    wrap(YOLODataset, "build_transforms", _build_transforms)
    wrap(DetectionModel, "loss", _loss)


class Weather:
    """A step in Ultralytics' pipeline that weathers a share of its BGR images.

    Its own `augmentations` hook would pass BGR as RGB, and would train on if this step failed.
    """

    def __init__(self, share: float) -> None:
        self.share = share

    def __call__(self, labels: dict[str, Any]) -> dict[str, Any]:
        # Ultralytics seeds `random` for each run and each worker.
        if random.random() < self.share:
            rgb = random_weather(labels["img"][..., ::-1], seed=random.getrandbits(64))
            labels["img"] = np.ascontiguousarray(rgb[..., ::-1])
        return labels


def _setting(model: Any, key: str) -> Any:
    model = unwrap_model(model)
    return getattr(getattr(model, "student_model", model), "yaml", {}).get(key)


def _build_dataset(stock: Stock, trainer: Any, *args: Any, **kwargs: Any) -> Any:
    dataset = stock(trainer, *args, **kwargs)
    if dataset.augment and (share := _setting(trainer.model, "weather")):
        if not 0 <= share <= 1:
            raise ValueError(f"weather is a share of the images, from 0 to 1, and cannot be {share}")
        dataset.weather = Weather(share)
        dataset.transforms.insert(-1, dataset.weather)
        LOGGER.info(f"weather_synth: weathering {share:.0%} of the training images")
    return dataset


def _build_transforms(stock: Stock, dataset: Any, *args: Any, **kwargs: Any) -> Any:
    """Keep the weather when the trainer rebuilds the pipeline to turn mosaics off."""
    transforms = stock(dataset, *args, **kwargs)
    if hasattr(dataset, "weather"):
        transforms.insert(-1, dataset.weather)
    return transforms


def _set_up(stock: Stock, trainer: Any) -> None:
    stock(trainer)
    if trainer.device.type == "cpu" and _setting(trainer.model, "fast_cpu"):
        use_all_cores()
        reuse_memory()
        trainer.model.to(memory_format=torch.channels_last)
        # Set after the trainer has made its averaged copy, which is what checkpoints hold.
        trainer.model.mixed_precision = trainer.args.amp not in {False, "fp32"}


def _loss(stock: Stock, model: Any, batch: dict[str, Any], preds: Any = None) -> Any:
    if preds is None and getattr(model, "mixed_precision", False):
        preds = forward_for_loss(model, batch["img"])
    return stock(model, batch, preds)
