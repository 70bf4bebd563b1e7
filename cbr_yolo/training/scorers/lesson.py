"""What a learner is given, and how what it learned becomes a `Network` that knows its limits."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cbr_yolo.progress import Progress, silent
from cbr_yolo.runtime.scorer import Network, distances, standardized

MOST_MISSING = 0.25
MOST_REMEMBERED = 400
SLACK = 1.35


@dataclass(frozen=True)
class Lesson:
    """Only `rows` may be learned from. A network keeps its state in `work`, and adds to `losses`."""

    inputs: np.ndarray
    bcs: np.ndarray
    groups: np.ndarray
    rows: np.ndarray
    work: Path
    device: str = "cpu"
    progress: Progress = silent
    losses: list[float] = field(default_factory=list)

    def only(self, rows: np.ndarray) -> Lesson:
        """The same with other rows."""
        return replace(self, rows=rows)

    @property
    def classes(self) -> np.ndarray:
        """The scores that the data has. A mean of two people's goes to the nearest quarter."""
        return np.unique(np.round(self.bcs * 4) / 4).astype(np.float32)

    def class_of(self, rows: np.ndarray) -> np.ndarray:
        """Each row's place among `classes`."""
        return np.abs(self.bcs[rows, None] - self.classes).argmin(1)


def scaling(values: np.ndarray) -> dict[str, np.ndarray]:
    """How to standardize each column. One that is constant, or missing too often, is dropped."""
    with warnings.catch_warnings(action="ignore"):  # a column may be missing throughout
        mean, deviation = np.nan_to_num(np.nanmean(values, 0)), np.nan_to_num(np.nanstd(values, 0))
    kept = (np.isnan(values).mean(0) <= MOST_MISSING) & (deviation > 1e-4 * np.abs(mean) + 1e-9)
    return {"mean": mean.astype(np.float32), "gain": (kept / deviation.clip(1e-9)).astype(np.float32)}


def with_limits(graph: bytes, known: dict[str, np.ndarray], lesson: Lesson) -> Network:
    """Remember some training views, and how far one cow's views lie from every other cow's."""
    rows = np.sort(np.random.default_rng(0).permutation(lesson.rows)[:MOST_REMEMBERED])
    network = Network(graph, known)
    described = network.run(np.asarray(lesson.inputs[rows]))[1]
    if "mean" not in known:
        known |= scaling(described)
        known["gain"] = np.minimum(
            known["gain"], 2 * np.median(known["gain"][known["gain"] > 0]) if known["gain"].any() else 0
        )
    examples = standardized(described, known)
    apart = np.where(
        lesson.groups[rows, None] == lesson.groups[rows], np.inf, distances(examples, examples)
    ).min(1)
    limit = SLACK * np.quantile(apart.clip(max=1e4), 0.95) + 1e-3
    # An example that is itself strange must not make others like it seem familiar.
    known |= {
        "examples": examples[apart.clip(max=1e4) <= limit].astype(np.float16),
        "limit": np.array([limit], np.float32),
    }
    return network
