"""The layers and box losses that a model YAML may name: ours, and a user's own."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

FILES_VARIABLE = "CBR_YOLO_PLUGINS"

# Blocks that only appear inside other layers are listed too, for the restricted loader.
_OUR_LAYERS = {
    "starnet": ["StarStem", "StarStage", "StarBlock"],
    "lska": ["SPPFLSKA", "LSKA", "LSKALayer"],
    "mcfp": ["MCFP", "ParallelDepthwise"],
    "lmfd": ["LMFDDetect", "ConvGN"],
    "mobile": ["InvertedBottleneck"],
    "plain_head": ["PlainDetect"],
    "slim_head": ["SlimDetect"],
}
_OUR_LOSSES = {"box_losses": ["ciou", "inner_iou", "mpdiou", "inner_mpdiou"]}

_user_layers: dict[str, Any] = {}
_user_losses: dict[str, Any] = {}

Item = TypeVar("Item", bound=Callable[..., Any])


def register_layer(layer: Item) -> Item:
    """Let a YAML name this module class. It is built as `layer(c_in, c_out, *other_arguments)`."""
    _user_layers[layer.__name__] = layer
    return layer


def register_box_loss(overlap: Item) -> Item:
    """Let `box_loss:` name this function of (predicted, true, image_size); see `nn.box_losses`."""
    _user_losses[overlap.__name__] = overlap
    return overlap


def layers() -> dict[str, Any]:
    """Every layer, by name."""
    _import_user_files()
    return _ours(_OUR_LAYERS) | _user_layers


def box_losses() -> dict[str, Any]:
    """Every box overlap, by name."""
    _import_user_files()
    return _ours(_OUR_LOSSES) | _user_losses


def _ours(table: dict[str, list[str]]) -> dict[str, Any]:
    # Imported late: our layers import Ultralytics, whose import is what starts the plugin.
    return {
        name: getattr(importlib.import_module(f"cbr_yolo.nn.{module}"), name)
        for module, names in table.items()
        for name in names
    }


@functools.cache
def _import_user_files() -> None:
    """Import the files that the environment names. A YAML or a checkpoint can never name one."""
    for path in map(Path, filter(None, os.environ.get(FILES_VARIABLE, "").split(os.pathsep))):
        spec = importlib.util.spec_from_file_location(path.stem, path)
        if spec is None or spec.loader is None or not path.is_file():
            raise FileNotFoundError(f"{FILES_VARIABLE} names {path}, which is not a Python file")
        if path.stem not in sys.modules:
            sys.modules[path.stem] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[path.stem])
