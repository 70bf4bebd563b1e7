"""Splits that keep each group, such as a cow, on one side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cbr_yolo.data.scored import ScoreSet
from cbr_yolo.errors import InputError

Plan = Literal["folds", "replicates", "herds", "images"]
"""Five folds by cow, 7:3 splits by cow, one herd left out at a time, or 7:3 splits that ignore the cow."""
FOLDS, REPLICATES, TEST_SHARE = 5, 10, 0.3


@dataclass(frozen=True)
class Split:
    """Row numbers. Within one `repeat`, no row is tested twice."""

    repeat: int
    train: np.ndarray
    test: np.ndarray


def cow_groups(scores: ScoreSet) -> np.ndarray:
    """A number for each row's cow. A row with no cow is grouped by its file, or else stands alone."""
    rows = scores.rows.select("herd", "cow", "file").iter_rows()
    keys = [
        f"cow {herd} {cow}" if cow else f"file {file or number}"
        for number, (herd, cow, file) in enumerate(rows)
    ]
    return np.unique(keys, return_inverse=True)[1]


def fold_groups(groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold."""
    names, numbers = np.unique(groups, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(names)) % folds)[numbers]


def held_out(groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Whether each row's group is among a random `share` of them."""
    count = len(np.unique(groups))
    return fold_groups(groups, count, seed) < max(1, round(share * count))


def make_splits(scores: ScoreSet, plan: Plan, repeats: int | None = None) -> list[Split]:
    """`repeats` defaults to 1 for folds, and 10 for the 7:3 splits."""
    groups = np.arange(len(scores.rows)) if plan == "images" else cow_groups(scores)
    if groups.max() + 1 < FOLDS:
        cows = ", ".join(scores.rows["cow"].drop_nulls().unique().sort()) or f"{len(groups)} rows with no cow"
        raise InputError(
            scores.path, f"too few cows to split: at least {FOLDS} are needed, and it has {cows}"
        )
    if plan == "herds":
        herds = scores.rows["herd"]
        if herds.null_count() or herds.n_unique() < 2:
            raise InputError(
                scores.path, "to leave out a herd, every row needs a `herd`, and there must be two"
            )
        tests = [(0, (herds == herd).to_numpy()) for herd in herds.unique().sort()]
    elif plan == "folds":
        tests = [
            (n, fold_groups(groups, FOLDS, n) == fold) for n in range(repeats or 1) for fold in range(FOLDS)
        ]
    else:
        tests = [(n, held_out(groups, TEST_SHARE, n)) for n in range(repeats or REPLICATES)]
    return [Split(repeat, np.flatnonzero(~test), np.flatnonzero(test)) for repeat, test in tests]
