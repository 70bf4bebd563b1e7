"""Patch Ultralytics when, and only if, something imports it.

A `.pth` file imports this module in every Python process, so it imports next to nothing.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

OLDEST, TOO_NEW = (8, 4, 190), (8, 5)
PATCHES = {
    "ultralytics.nn.tasks": "cbr_yolo.plugin.models",
    "ultralytics.data.utils": "cbr_yolo.plugin.caches",
    "ultralytics.models.yolo.detect.train": "cbr_yolo.plugin.trainer",
}


def unsupported(version: str) -> str | None:
    """What to tell the user, if we do not know how to patch this release of Ultralytics."""
    numbers = tuple(int(part) for part in version.split(".")[:3] if part.isdecimal())
    wanted = "ultralytics>={}.{}.{},<{}.{}".format(*OLDEST, *TOO_NEW)
    return (
        None
        if OLDEST <= numbers < TOO_NEW
        else f"cbr-yolo's models need another release: pip install '{wanted}'"
    )


class PatchOnImport:
    """An import finder that runs our `patch(module)` right after each module in `PATCHES`."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in PATCHES else None
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: "ModuleType") -> None:
                execute(module)
                version = getattr(sys.modules["ultralytics"], "__version__", "")
                if not (problem := unsupported(version)):
                    importlib.import_module(PATCHES[name]).patch(module)
                elif name.endswith("tasks"):  # stock models go on working
                    print(f"Ultralytics {version}: {problem}", file=sys.stderr)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


sys.meta_path.insert(0, PatchOnImport())
