"""The learners that take measurements. Every choice is made on the training rows alone."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor

from cbr_yolo.bcs.outline import MEASURES
from cbr_yolo.data.splits import fold_groups
from cbr_yolo.runtime.scorer import CLIP, Network, standardized
from cbr_yolo.training.scorers.lesson import Lesson, scaling, with_limits
from cbr_yolo.training.scorers.recipes import Recipe

INNER_FOLDS = 4
PRIOR_CORRELATION = 0.5


def _candidates(learner: str, classify: bool, rows: int, columns: int) -> list[Any]:
    if learner == "ridge":
        return [Ridge(columns * strength) for strength in np.logspace(-1.5, 1, 6)]
    if learner == "pls":
        return [
            PLSRegression(n, scale=False)
            for n in (1, 2, 3, 5, 10, 20)
            if n <= max(1, min(columns, rows // 5))
        ]
    if learner == "gbm":
        boost = GradientBoostingClassifier if classify else GradientBoostingRegressor
        shared = {"learning_rate": 0.04, "subsample": 0.6, "max_features": "sqrt", "random_state": 0}
        return [boost(n_estimators=trees, max_depth=depth, **shared) for trees, depth in ((80, 2), (160, 4))]
    if learner == "mlp":
        network = MLPClassifier if classify else MLPRegressor
        return [
            network(hidden_layer_sizes=(32, 16), alpha=alpha, solver="lbfgs", max_iter=60, random_state=0)
            for alpha in (5, 30)
        ]
    return [model for name in ("pls", "gbm", "mlp") for model in _candidates(name, classify, rows, columns)]


def _fit(model: Any, x: np.ndarray, lesson: Lesson, rows: np.ndarray, classify: bool) -> np.ndarray | None:
    """Returns the scores that a classifier's columns stand for."""
    present, classes = np.unique(lesson.class_of(rows), return_inverse=True)
    with warnings.catch_warnings(action="ignore"):  # stopping early is part of the regularization
        if classify:
            model.fit(x, np.eye(len(present))[classes] if isinstance(model, PLSRegression) else classes)
            return lesson.classes[present]
        y = lesson.bcs[rows]
        model.fit(x, y - y.mean() * isinstance(model, MLPRegressor))
        if isinstance(model, MLPRegressor):  # its output starts near 0, and scores are near 3
            model.intercepts_[-1] += y.mean()
    return None


def best_model(lesson: Lesson, x: np.ndarray, learner: str, classify: bool) -> tuple[Any, np.ndarray | None]:
    """Choose a candidate by folds of whole cows, and fit it. `x` has a row for each of the lesson's."""
    rows, folds = lesson.rows, fold_groups(lesson.groups[lesson.rows], INNER_FOLDS, 0)

    def error(model: Any) -> float:
        total = 0.0
        for fold in np.unique(folds):
            train = folds != fold
            if np.ptp(lesson.class_of(rows[train])):
                classes, said = _fit(model, x[train], lesson, rows[train], classify), model.predict(x[~train])
                said = said if classes is None else classes[said.argmax(1) if said.ndim > 1 else said]
                total += ((said - lesson.bcs[rows[~train]]) ** 2).sum()
        return total

    model = min(_candidates(learner, classify, len(x), max(1, int(x.any(0).sum()))), key=error)
    return model, _fit(model, x, lesson, rows, classify)


def _outline_model(lesson: Lesson, x: np.ndarray) -> Ridge:
    """A few dozen cows cannot say which measures matter, so all start equal, each with its expected sign.

    The farm's cows set the level and the spread, and move the weights only as far as their number allows.
    """
    keys, entry = np.unique(np.c_[lesson.bcs, lesson.groups][lesson.rows], axis=0, return_inverse=True)
    means, y = np.stack([np.bincount(entry, column) / np.bincount(entry) for column in x.T], 1), keys[:, 0]
    prior = np.array(list(MEASURES.values()), float)
    prior *= PRIOR_CORRELATION * y.std() / max((means @ prior).std(), 1e-9)
    model = Ridge(2 * x.shape[1]).fit(means, y - means @ prior)
    model.coef_ += prior
    model.intercept_ = np.median(y - means @ model.coef_)
    return model


def learn_measurements(recipe: Recipe, lesson: Lesson) -> Network:
    """Fit, and convert to ONNX."""
    from skl2onnx import to_onnx

    values = np.asarray(lesson.inputs[lesson.rows])
    known = scaling(values)
    x = standardized(values, known).clip(-CLIP, CLIP).astype(float)
    if recipe.learner == "outline":
        model, classes = _outline_model(lesson, x), None
    else:
        model, classes = best_model(lesson, x, recipe.learner, recipe.classify)
    if classes is not None:
        known["classes"] = classes
    options = {"zipmap": False} if hasattr(model, "predict_proba") else None
    graph = to_onnx(model, x[:1].astype(np.float32), type(model).__name__, options=options, target_opset=18)
    return with_limits(graph.SerializeToString(), known, lesson)
