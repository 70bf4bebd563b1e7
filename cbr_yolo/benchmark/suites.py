"""The other four papers' tables: one row for each tail locator, or for each scoring method."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cbr_yolo.benchmark.cost import Calls, count_parameters
from cbr_yolo.progress import Progress
from cbr_yolo.runs.folder import earlier_run
from cbr_yolo.runtime.card import GRAPH, ModelCard
from cbr_yolo.runtime.load import load_detector
from cbr_yolo.runtime.scorer import load_scorer
from cbr_yolo.training.detectors import build_detector
from cbr_yolo.training.scorers.networks import build_network
from cbr_yolo.training.scorers.recipes import Recipe
from cbr_yolo.training.scorers.run import train_scorer
from cbr_yolo.training.tail import locator_config, train_tail


def suite_task(
    suite: str, name: str, entry: dict[str, Any], data: Path, out: Path, **options: Any
) -> Callable[..., Any]:
    """Trains into `out`, unless that is done, and returns the row's accuracy. All get the same 7:3 split."""
    return functools.partial(_tail_row if suite == "tail" else _scorer_row, name, entry, data, out, options)


def _tail_row(
    name: str, entry: dict[str, Any], data: Path, out: Path, options: dict[str, Any], progress: Progress
) -> dict[str, Any]:
    card = train_tail(data, out, scratch=True, progress=progress, **entry, **options)
    model = build_detector(locator_config(entry["method"]), card.classes, card.side_px)
    return {**card.about["figures"], "params": count_parameters(model)}


def _scorer_row(
    name: str, entry: dict[str, Any], data: Path, out: Path, options: dict[str, Any], progress: Progress
) -> dict[str, Any]:
    if not earlier_run(out).get("complete"):
        train_scorer(
            data, out, method=name, split="replicates", repeats=1, progress=progress, **entry, **options
        )
    card = load_scorer(out).card
    figures, recipe = card.about["figures"], Recipe(**card.about["recipe"])
    cow, view = figures["per_cow"], figures["per_view"]
    return {
        "params": count_parameters(build_network(recipe, len(card.scores)))
        if recipe.takes in ("pixels", "channels")
        else None,
        "mae": cow["scorer"]["mae"],
        **dict(zip(("mae_low", "mae_high"), cow["interval"]["mae"], strict=True)),
        "median_mae": cow["median"]["mae"],
        **{key: view["scorer"][key] for key in ("exact", "within_0.25", "within_0.5", "kappa")},
        "median_exact": view["median"]["exact"],
    }


def suite_cost(suite: str, out: Path) -> tuple[dict[str, Any], Calls]:
    """A trained model's file size, and a call that runs its network on one input."""
    size = {"size_mb": (out / GRAPH).stat().st_size / 1e6}
    if suite == "tail":
        locate, image = load_detector(out), np.zeros((ModelCard.read(out).side_px,) * 2 + (3,), np.uint8)
        return size, {"latency_ms": lambda: locate(image)}
    scorer = load_scorer(out)
    is_picture = scorer.card.takes in ("pixels", "channels")
    blank = np.zeros(
        (1, *(scorer.card.settings["side_px"],) * 2, 3)
        if is_picture
        else (1, len(scorer.network.known["mean"])),
        np.uint8,
    )
    return size, {"latency_ms": lambda: scorer.network(blank)}
