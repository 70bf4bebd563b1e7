"""Teach `ultralytics.nn.tasks` to find, build, load, fuse and score our models."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from cbr_yolo.paths import CFG
from cbr_yolo.plugin import registry
from cbr_yolo.plugin.parsing import parse_model
from cbr_yolo.plugin.wrapping import wrap

Stock = Callable[..., Any]


def patch(tasks: ModuleType) -> None:
    """Called once, right after Ultralytics' module has been imported."""
    wrap(tasks, "parse_model", parse_model)
    wrap(tasks, "yaml_model_load", _load_yaml)
    wrap(tasks, "torch_safe_load", _load_checkpoint)
    wrap(tasks.BaseModel, "fuse", _fuse)
    wrap(tasks.DetectionModel, "init_criterion", _criterion)


def _load_yaml(stock: Stock, path: str | Path) -> Any:
    """Resolve a bare name such as `cbr-yolo.yaml`, unless the user has a file of that name."""
    ours = CFG / path
    return stock(ours if not Path(path).exists() and ours.is_file() else path)


def _load_checkpoint(stock: Stock, *args: Any, **kwargs: Any) -> Any:
    torch.serialization.add_safe_globals(list(registry.layers().values()))
    return stock(*args, **kwargs)


def _fuse(stock: Stock, model: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
    from cbr_yolo.nn.mcfp import ParallelDepthwise

    for name, module in list(model.named_modules()):
        if isinstance(module, ParallelDepthwise):
            model.set_submodule(name, module.merged())
    return stock(model, *args, **kwargs)


def _criterion(stock: Stock, model: Any) -> Any:
    """Swap in the overlap that the YAML's `box_loss` names, with any `box_loss_args`."""
    from cbr_yolo.nn.box_losses import OverlapLoss

    criterion = stock(model)
    if name := model.yaml.get("box_loss"):
        known = registry.box_losses()
        spelled = {key.lower(): key for key in known}.get(name.lower().replace("-", "_"))
        if spelled is None:
            raise ValueError(f"unknown box_loss '{name}': choose from {', '.join(known)}")
        overlap = functools.partial(known[spelled], **model.yaml.get("box_loss_args", {}))
        # An end-to-end head has two detection losses.
        for loss in [criterion.one2many, criterion.one2one] if hasattr(criterion, "one2one") else [criterion]:
            loss.bbox_loss = OverlapLoss(loss.bbox_loss, overlap)
    return criterion
