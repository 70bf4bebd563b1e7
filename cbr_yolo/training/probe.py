"""Fit the teacher's linear probe: four behaviors, and a fifth class for boxes that hold no cow."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import safetensors.numpy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.boxes import covered, iou
from cbr_yolo.training.features import Features
from cbr_yolo.training.mosaic import Picture

Examples = tuple[np.ndarray, np.ndarray]
NO_COW = len(BEHAVIORS)


def describe(pictures: Iterable[Picture], features: Features, rng: np.random.Generator) -> Examples:
    """The features and class of every box, and of up to one random box of scenery in each picture."""
    rows, classes = [], []
    for picture in pictures:
        whole = np.array(picture.image.shape[1::-1])
        extents = np.exp(rng.uniform(-2.4, -0.7, (8, 1))) * rng.uniform(0.7, 1.3, (8, 2)) * whole
        corners = rng.random((8, 2)) * (whole - extents)
        scenery = np.hstack([corners, corners + extents])
        clear = (iou(scenery, picture.boxes).max(1, initial=0) < 0.05) & (
            covered(scenery, picture.boxes).sum(1) < 0.15
        )
        scenery = scenery[clear][:1]
        rows.append(features.of_boxes(picture.image, np.concatenate([picture.boxes, scenery])))
        classes += [*picture.classes, *[NO_COW] * len(scenery)]
    return np.concatenate(rows), np.array(classes)


def fit_probe(train: Examples, val: Examples, file: Path) -> LogisticRegression:
    """Write the probe whose regularization does best on `val`."""
    probes = [LogisticRegression(C=c, max_iter=500).fit(*train) for c in (0.001, 0.003, 0.01, 0.03)]
    best = min(probes, key=lambda probe: log_loss(val[1], probe.predict_proba(val[0])))
    file.parent.mkdir(parents=True, exist_ok=True)
    weights = {"weight": best.coef_, "bias": best.intercept_}
    safetensors.numpy.save_file(
        {name: np.ascontiguousarray(v, np.float32) for name, v in weights.items()}, file
    )
    return best
