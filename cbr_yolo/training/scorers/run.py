"""`cbr-yolo train scorer`, `train depth` and `train contour` as one function."""

from __future__ import annotations

import shutil
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cbr_yolo.bcs.depth.frames import DepthCamera
from cbr_yolo.bcs.evaluation import OUTPUTS, Evaluation, summarize, write_evaluation
from cbr_yolo.bcs.examples import (
    Examples,
    Viewer,
    by_scoring,
    prepare_examples,
    table_examples,
    with_predictors,
)
from cbr_yolo.bcs.images import NO_TAIL
from cbr_yolo.bcs.outline import OUTLINER, OUTLINER_FOLDER
from cbr_yolo.bcs.views import Preparer
from cbr_yolo.data.dates import DateOrder
from cbr_yolo.data.predictors import predictor_levels
from cbr_yolo.data.scales import scale_named
from cbr_yolo.data.scored import ScoreSet, read_scored
from cbr_yolo.data.splits import Plan, cow_groups, make_splits
from cbr_yolo.errors import InputError
from cbr_yolo.media.intrinsics import Camera
from cbr_yolo.metrics.scores import interval_reach
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runtime.card import CARD, GRAPH, TENSORS
from cbr_yolo.runtime.load import TAIL
from cbr_yolo.runtime.scorer import Scorer, ScorerCard, View
from cbr_yolo.training.dashboard import dashboard_run
from cbr_yolo.training.scorers.lesson import Lesson
from cbr_yolo.training.scorers.recipes import Family, Recipe, find_recipe, method_names
from cbr_yolo.training.scorers.validation import compare_contours, cross_validate, learn

WORK = "training"
MOSTLY = 0.7
VIEWPOINTS = {
    "tail": "the camera that took its training pictures, cropped around the tail",
    "whole": "whole photos, framed like its training photos",
    "depth": "a depth camera above or behind the rump",
}


@dataclass(frozen=True)
class Trained:
    """`card` is None if only the validation was asked for."""

    card: ScorerCard | None
    evaluation: Evaluation


def train_scorer(
    data: str | Path,
    out: str | Path,
    *,
    family: Family = "scorer",
    method: str | None = None,
    split: Plan | None = None,
    repeats: int | None = None,
    whole: bool = False,
    locator: str | Path = TAIL,
    camera: Camera = None,
    background: str | Path | None = None,
    inputs: Literal["features", "predictors", "both"] = "features",
    scale: str = "1-5",
    dates: DateOrder | None = None,
    viewpoint: str | None = None,
    epochs: int | None = None,
    side_px: int | None = None,
    device: str = "cpu",
    wandb: str | None = None,
    validate_only: bool = False,
    progress: Progress = silent,
) -> Trained:
    """Validate a method on cows that it has not seen, then train it on all of them and write `out`.

    By default a quick method is validated on five folds, and a network on one 7:3 split.
    """
    out, scores = Path(out), read_scored(Path(data), scale_named(scale), dates)
    recipe = find_recipe(family, method or method_names(family)[0], epochs=epochs, side_px=side_px)
    asked = {
        "data": zlib.crc32(scores.rows.write_csv().encode()),
        "method": method and asdict(recipe),
        "split": [split, repeats],
        "views": [whole, locator, camera, background, inputs, side_px],
    }
    folder = RunFolder(out, f"train {family}", asked, [CARD, GRAPH, WORK, *OUTPUTS])
    make_splits(scores, split or "folds", 1)  # too few cows are refused before any work
    viewer = Viewer(None if family == "scorer" else DepthCamera(camera, background), whole, locator)
    recipe, features, settings, notes = _prepare(recipe, method is None, scores, viewer, progress)
    if family == "contour":
        features = by_scoring(features)
        settings |= {"inputs": inputs, "predictors": predictor_levels(features.scores.rows, split != "herds")}
        if inputs != "features" and not settings["predictors"]:
            raise InputError(
                data, "has no predictors: expected columns such as scorer, herd, round, parity or dim"
            )
    examples = with_predictors(features, settings)
    plan = split or ("replicates" if recipe.is_slow else "folds")
    splits = make_splits(examples.scores, plan, repeats or (None if split else 1))
    bcs = examples.scores.rows["bcs"].to_numpy()

    folder.begin()
    with dashboard_run(wandb, recipe.name, asdict(recipe), out) as run:
        groups, everything = cow_groups(examples.scores), np.arange(len(bcs))
        lesson = Lesson(
            examples.inputs, bcs, groups, everything, out / WORK, device, run.watching(progress), run.losses
        )
        answers = cross_validate(recipe, examples, lesson, splits)
        figures = {"method": recipe.name, "split": plan, **summarize(answers)}
        if family == "contour":
            figures |= compare_contours(recipe, features, settings, lesson, splits, answers)
        view: View = "depth" if viewer.depth else "whole" if viewer.whole else "tail"
        by_cow = plan != "images" and not scores.rows["cow"].null_count()
        given = answers.predictions()[~np.isnan(answers.predicted)]
        facts: dict[str, Any] = {
            "name": recipe.name,
            "takes": recipe.takes,
            "view": view,
            "viewpoint": viewpoint or VIEWPOINTS[view],
            "scores": lesson.classes.tolist(),
            "reach": round(interval_reach(given if len(given.truth) else answers.predictions()), 3),
            "beats_median": figures["beats_median"],
            "validated_on": "unseen cows" if by_cow else "held-out views; not validated on unseen cows",
            "settings": settings,
            "about": {"recipe": asdict(recipe), "figures": figures},
        }
        card = None if validate_only else _write_scorer(recipe, examples, lesson, facts, out)
        notes += ScorerCard(**facts, sha256="").cautions
        evaluation = write_evaluation(out, scores, answers, figures, notes, scale_named(scale))
        run.report(figures["per_cow"]["scorer"], {"confusion": out / "confusion.png"}, out if card else None)
    shutil.rmtree(out / WORK, ignore_errors=True)
    folder.finish([])
    return Trained(card, evaluation)


def _prepare(
    recipe: Recipe, may_change: bool, scores: ScoreSet, viewer: Viewer, progress: Progress
) -> tuple[Recipe, Examples, dict[str, Any], list[str]]:
    """The examples, and the card's settings. The default method gives way if the pictures do not suit it."""
    if recipe.takes == "contours" and not scores.has("file"):
        examples, columns = table_examples(scores)
        return recipe, examples, {"columns": columns}, []
    if recipe.takes == "outline" and viewer.whole:
        if not may_change:
            raise InputError("--method outline", "needs tails seen from above, and not whole photos")
        recipe = recipe.relative("frozen")
    examples = prepare_examples(
        scores, viewer, Preparer(recipe.takes, recipe.side_px, OUTLINER_FOLDER), progress
    )
    if (examples.statuses == NO_TAIL).mean() > 0.5:
        viewer.whole, why = True, "No tail was found in most photos, so each whole photo is the crop."
    elif may_change and recipe.takes == "outline" and examples.usable.mean() < MOSTLY:
        recipe = recipe.relative("frozen")
        why = "Most views show no rump from above, so the method is `frozen`."
    else:
        tilts = (
            {"tilt_deg": np.percentile(examples.tilts_deg, [2, 98]).round().tolist()}
            if examples.tilts_deg
            else {}
        )
        return recipe, examples, {"side_px": recipe.side_px, **tilts}, []
    *prepared, notes = _prepare(recipe, may_change, scores, viewer, progress)
    return (*prepared, [why, *notes])  # type: ignore[return-value]


def _write_scorer(
    recipe: Recipe, examples: Examples, lesson: Lesson, facts: dict[str, Any], out: Path
) -> ScorerCard:
    network = learn(recipe, examples, lesson, lesson.rows)
    network.known["trained_on"] = examples.marks
    if recipe.takes == "outline":  # its own copy, which a later release's outliner cannot change
        shutil.copyfile(OUTLINER_FOLDER / OUTLINER, out / OUTLINER)
    if (lesson.work / TENSORS).exists():
        (lesson.work / TENSORS).replace(out / TENSORS)
    card = ScorerCard(**facts, sha256=network.sha256)
    Scorer(card, network, out).write()
    return card
