"""Read Ultralytics' label caches without running code.

They are pickles, and come with downloaded datasets.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from cbr_yolo.plugin.wrapping import wrap

_ARRAY_PARTS = {"_reconstruct", "scalar", "ndarray", "dtype", "_frombuffer"}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module in ("numpy", "numpy._core.multiarray", "numpy._core.numeric") and name in _ARRAY_PARTS:
            return super().find_class(module, name)
        raise FileNotFoundError("not a plain cache")  # so Ultralytics reads the labels themselves


def patch(utils: ModuleType) -> None:
    """Called once, right after Ultralytics' module has been imported."""
    wrap(utils, "load_dataset_cache_file", _load)


def _load(stock: Callable[..., Any], path: Path) -> Any:
    with Path(path).open("rb") as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        return _ArraysOnly(file).load().item()
