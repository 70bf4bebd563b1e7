"""Compose the paper's ablations from two YAMLs: YOLOv8n's, and CBR-YOLO's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ultralytics.nn.tasks import yaml_model_load

from cbr_yolo.errors import InputError
from cbr_yolo.paths import CFG
from cbr_yolo.plugin.registry import box_losses

Row = list[Any]
PARTS = ("starnet", "lska", "mcfp", "lmfd")
_LEVELS = {"stock": (4, 6, 9), "ours": (2, 3, 5)}  # the rows that end P3, P4 and P5


def _yolov8n() -> dict[str, Any]:
    """With its scale applied, so that its rows can stand beside ours."""
    spec = yaml_model_load("yolov8n.yaml")
    depth, width, _ = spec["scales"]["n"]
    for row in spec["backbone"] + spec["head"]:
        if row[2] in ("Conv", "C2f", "SPPF"):
            row[1], row[3][0] = max(round(row[1] * depth), 1), round(row[3][0] * width)
    return spec


def _renumbered(rows: Sequence[Row], number: Callable[[int], int]) -> list[Row]:
    def moved(source: Any) -> Any:
        return (
            [moved(one) for one in source]
            if isinstance(source, list)
            else source
            if source < 0
            else number(source)
        )

    return [[moved(source), *rest] for source, *rest in rows]


def compose(parts: Sequence[str]) -> dict[str, Any]:
    """The model YAML's content. `parts` are from `PARTS`, a box loss, and `lska-at-LAYER`."""
    losses = [p for p in parts if p in box_losses()]
    places = [p[8:] for p in parts if p.startswith("lska-at-")]
    if unknown := [p for p in parts if p not in (*PARTS, *losses) and not p.startswith("lska-at-")]:
        raise InputError(unknown[0], f"not a part: expected {', '.join(PARTS)}, a box loss or lska-at-LAYER")
    specs = {"stock": _yolov8n(), "ours": yaml_model_load(CFG / "cbr-yolo.yaml")}
    front, back = ("ours" if part in parts else "stock" for part in ("starnet", "mcfp"))
    backbone = [*specs[front]["backbone"][:-1], specs["ours" if "lska" in parts else "stock"]["backbone"][-1]]
    levels = dict(zip(_LEVELS[back], _LEVELS[front], strict=True))
    shift = len(backbone) - len(specs[back]["backbone"])
    rows = backbone + _renumbered(specs[back]["head"], lambda row: levels.get(row, row + shift))
    rows[-1] = [rows[-1][0], *specs["ours" if "lmfd" in parts else "stock"]["head"][-1][1:]]
    for index in reversed([index for index, row in enumerate(rows) if row[2] in places]):
        rows = _renumbered(rows, lambda row, index=index: row + (row >= index))  # type: ignore[misc]
        rows.insert(index + 1, [-1, 1, "LSKALayer", rows[index][3][:1]])
    return {"nc": 4, "backbone": rows[:-1], "head": rows[-1:], **({"box_loss": losses[0]} if losses else {})}
