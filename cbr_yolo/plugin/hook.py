"""Patch Ultralytics when, and only if, something imports it.

A `.pth` file imports this module in every Python process, so it imports nothing heavy.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

PATCHES = {
    "ultralytics.nn.tasks": "cbr_yolo.plugin.models",
    "ultralytics.models.yolo.detect.train": "cbr_yolo.plugin.trainer",
}


class PatchOnImport:
    """An import finder that runs our `patch(module)` right after each module in `PATCHES`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in PATCHES else None
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                importlib.import_module(PATCHES[name]).patch(module)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


sys.meta_path.insert(0, PatchOnImport())
