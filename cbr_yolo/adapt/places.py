"""Learn from the marked cows where, in this camera's picture, cows lie."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import permutation_test_score

from cbr_yolo.adapt.labels import MarkedFrame
from cbr_yolo.data.behaviors import is_lying
from cbr_yolo.media.footage import spread
from cbr_yolo.media.photos import read_reduced
from cbr_yolo.runtime.places import Places, box_terms
from cbr_yolo.runtime.scenes import describe_scene

MOST_CHANCE = 0.1


def fit_places(frames: Sequence[MarkedFrame]) -> Places | None:
    """The frames need their boxes. None unless place tells posture better than it would by chance."""
    cows = [
        (box, is_lying(name))
        for frame in frames
        if frame.boxes is not None
        for box, name in zip(frame.boxes, frame.behaviors, strict=True)
        if name
    ]
    lies = np.array([lying for _, lying in cows], bool)
    if min(lies.sum(), (~lies).sum()) < 2:
        return None
    terms = box_terms(np.array([box for box, _ in cows]))
    mean, deviation = terms.mean(0), terms.std(0) + 0.02
    model, scaled = LogisticRegression(C=2, class_weight="balanced"), (terms - mean) / deviation
    # With two standing cows, leaving one out says nothing, so the fit is compared with shuffled labels'.
    everything = [(np.arange(len(lies)),) * 2]
    if permutation_test_score(model, scaled, lies, cv=everything, scoring="neg_log_loss")[2] > MOST_CHANCE:
        return None
    weights = model.fit(scaled, lies).coef_[0] / deviation
    scene = describe_scene([read_reduced(frame.photo, 640)[0] for frame in spread(frames, 20)])
    return Places(weights.tolist(), float(model.intercept_[0] - weights @ mean), scene)
