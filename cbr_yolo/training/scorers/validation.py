"""Train on one side of each split, and ask the exported network about the other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cbr_yolo.bcs.crops import OK
from cbr_yolo.bcs.evaluation import Answers
from cbr_yolo.bcs.examples import Examples, with_predictors
from cbr_yolo.bcs.judging import Score, judged
from cbr_yolo.data.splits import Split
from cbr_yolo.errors import InputError
from cbr_yolo.metrics.scores import agreement
from cbr_yolo.runtime.scorer import Network
from cbr_yolo.training.scorers.lesson import Lesson
from cbr_yolo.training.scorers.recipes import Recipe
from cbr_yolo.training.scorers.regressors import learn_measurements


def learn(recipe: Recipe, examples: Examples, lesson: Lesson, rows: np.ndarray) -> Network:
    """Fit the recipe to those of `rows` that have an input."""
    lesson = replace(lesson, inputs=examples.inputs, rows=rows[examples.usable[rows]])
    if len(np.unique(lesson.groups[lesson.rows])) < 2 or not np.ptp(lesson.class_of(lesson.rows)):
        reasons = ", ".join(sorted(set(examples.statuses[~examples.usable]))) or "the scores hardly differ"
        raise InputError(
            examples.scores.path, f"too few cows with a usable view and different scores ({reasons})"
        )
    if examples.inputs.ndim == 2:
        return learn_measurements(recipe, lesson)
    from cbr_yolo.training.scorers.classifiers import learn_pictures

    return learn_pictures(recipe, lesson)


def cross_validate(recipe: Recipe, examples: Examples, lesson: Lesson, splits: Sequence[Split]) -> Answers:
    """Views are refused as they would be in use."""
    said: list[Score] = []
    for done, split in enumerate(splits):
        lesson.progress("Validating", done, len(splits))
        network, trained = learn(recipe, examples, lesson, split.train), lesson.bcs[split.train].tolist()
        said += [
            judged(network, examples.inputs[row], 0, trained) if status == OK else Score(status)
            for row, status in zip(split.test, examples.statuses[split.test], strict=True)
        ]
    rows = np.concatenate([split.test for split in splits])
    repeats = np.concatenate([np.full(len(split.test), split.repeat) for split in splits])
    predicted, statuses = np.array([one.bcs for one in said], float), np.array([one.status for one in said])
    return Answers(examples.scores, rows, repeats, predicted, statuses)


def compare_contours(
    recipe: Recipe,
    features: Examples,
    settings: dict[str, Any],
    lesson: Lesson,
    splits: Sequence[Split],
    own: Answers,
) -> dict[str, Any]:
    """The contour paper's comparisons: classifier against regressor, and features against predictors."""
    other = replace(recipe, classify=not recipe.classify)
    trials = {(recipe.classify, settings["inputs"]): own}
    wanted = [(recipe, inputs) for inputs in ("features", "predictors", "both") if settings["predictors"]]
    for one, inputs in [(other, settings["inputs"]), *wanted]:
        if (one.classify, inputs) not in trials:
            examples = with_predictors(features, {**settings, "inputs": inputs})
            trials[one.classify, inputs] = cross_validate(one, examples, lesson, splits)
    theirs = trials[other.classify, settings["inputs"]].predictions()
    between = agreement(replace(theirs, truth=own.predictions().predicted))
    return {
        "comparison": [
            {"method": f"{recipe.learner}-{'classifier' if classify else 'regressor'}", "inputs": inputs}
            | agreement(answers.predictions())
            for (classify, inputs), answers in trials.items()
        ],
        "classifier_agrees_with_regressor": {
            key: between[key] for key in ("exact", "within_0.25", "within_0.5")
        },
    }
