"""The list of models to compare."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cbr_yolo.errors import InputError
from cbr_yolo.paths import CFG
from cbr_yolo.settings import read_yaml
from cbr_yolo.training.scorers.recipes import method_names

Entries = dict[str, dict[str, Any]]
_SUITES = {"scorer": ["scorer"], "depth": ["depth", "contour"]}
_SHORT = {"yolov6": "yolov6n", "yolov9": "yolov9t", "yolov10": "yolov10n"}


def choose_entries(suite: str, models: Sequence[str] = (), listing: Path | None = None) -> Entries:
    """All of a suite, or those named. Among detectors, an ablation or a model YAML may be named too."""
    lists = read_yaml(listing or CFG / "benchmark.yaml")
    for name, families in _SUITES.items():
        lists[name] = {m: {"family": family} for family in families for m in method_names(family)}  # type: ignore[arg-type]
    if not isinstance(lists.get(suite), dict) or not all(
        isinstance(entry, dict) for entry in lists[suite].values()
    ):
        raise InputError(
            listing or f"--suite {suite}", f"has no `{suite}:` with lines of `name: {{config: its.yaml}}`"
        )
    are_detectors = suite in ("detectors", "ablations")
    known = {**lists.get("ablations", {}), **lists.get("detectors", {})} if are_detectors else lists[suite]
    chosen = {}
    for model in models or map(str, lists[suite]):
        name = _SHORT.get(model, model)
        if name in known and Path(name).name == name:
            chosen[name] = known[name]
        elif are_detectors and model.endswith(".yaml"):
            chosen[Path(model).stem] = {
                "config": str(Path(model).resolve()) if Path(model).exists() else model
            }
        else:
            raise InputError(f"--models {model}", f"expected one of: {', '.join(map(str, known))}")
    return chosen
