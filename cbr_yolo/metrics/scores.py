"""How close predicted scores are to a person's, for every scoring method."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

TOLERANCES = (0.0, 0.25, 0.5)
COVERAGE = 0.9
DRAWS = 300
BANDS = {"under 2.75": (0, 2.625), "2.75 to 3.5": (2.625, 3.625), "over 3.5": (3.625, 9)}


@dataclass(frozen=True)
class Predictions:
    """One entry for each view in each repeat. `groups` are cows, and `step` is the spacing of the scores."""

    truth: np.ndarray
    predicted: np.ndarray
    groups: np.ndarray
    repeats: np.ndarray
    step: float

    @cached_property
    def rounded(self) -> tuple[np.ndarray, np.ndarray]:
        """The true and the predicted scores on the scale's own steps."""
        truth, predicted = (np.floor(s / self.step + 0.5) * self.step for s in (self.truth, self.predicted))
        return truth, predicted

    def per_cow(self) -> Predictions:
        """One entry for each score that a cow was given: the mean over her views."""
        keys, entry = np.unique(np.c_[self.truth, self.groups, self.repeats], axis=0, return_inverse=True)
        means = np.bincount(entry, self.predicted) / np.bincount(entry)
        return Predictions(keys[:, 0], means, keys[:, 1].astype(int), keys[:, 2], self.step)

    def __getitem__(self, rows: np.ndarray) -> Predictions:
        return Predictions(
            self.truth[rows], self.predicted[rows], self.groups[rows], self.repeats[rows], self.step
        )


def score_step(truth: np.ndarray) -> float:
    """Half points if the scorer only ever gave those, and otherwise quarters."""
    return 0.5 if np.allclose(truth * 2, np.round(truth * 2)) else 0.25


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) > 1e-9 and np.ptp(b) > 1e-9 else math.nan


def _ranks(values: np.ndarray) -> np.ndarray:
    _, entry, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[entry]


def agreement(found: Predictions) -> dict[str, float]:
    """Tolerance accuracies and kappa (quadratic weights) use rounded scores, and the rest do not."""
    error, (truth, predicted) = found.predicted - found.truth, found.rounded
    by_chance = truth.var() + predicted.var() + (truth.mean() - predicted.mean()) ** 2
    return {
        "mae": float(np.abs(error).mean()),
        "rmse": float(np.sqrt((error**2).mean())),
        "bias": float(error.mean()),
        "r2": float(1 - (error**2).mean() / found.truth.var()) if np.ptp(found.truth) else math.nan,
        "pearson": _correlation(found.truth, found.predicted),
        "spearman": _correlation(_ranks(found.truth), _ranks(found.predicted)),
        "kappa": float(1 - ((predicted - truth) ** 2).mean() / by_chance) if by_chance else math.nan,
        **{
            f"within_{tolerance:g}" if tolerance else "exact": float(
                (np.abs(predicted - truth) <= tolerance).mean()
            )
            for tolerance in TOLERANCES
        },
    }


def bootstrap(
    groups: np.ndarray, measure: Callable[[np.ndarray], dict[str, float]], draws: int = DRAWS
) -> dict[str, tuple[float, float]]:
    """95% intervals from resampling whole groups. `measure` is given the rows of each draw."""
    order = np.argsort(groups, kind="stable")
    _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    rng, results = np.random.default_rng(0), []
    for _ in range(draws):
        drawn = rng.integers(len(starts), size=len(starts))
        ends = counts[drawn].cumsum()
        results.append(
            measure(
                order[np.arange(ends[-1]) + np.repeat(starts[drawn] - ends + counts[drawn], counts[drawn])]
            )
        )
    intervals = {}
    for name in dict.fromkeys(name for result in results for name in result):
        values = [result[name] for result in results if math.isfinite(result.get(name, math.nan))] or [
            math.nan
        ]
        low, high = np.percentile(values, [2.5, 97.5]).tolist()
        intervals[name] = low, high
    return intervals


def per_score(found: Predictions) -> list[tuple[object, ...]]:
    """Rows of tolerance, score, support, precision, recall and F1, with plain and weighted means.

    A prediction within the tolerance counts as the true score.
    """
    (truth, predicted), rows = found.rounded, list[tuple[object, ...]]()
    scores, support = np.unique(truth, return_counts=True)
    for tolerance in TOLERANCES:
        forgiven = np.where(np.abs(predicted - truth) <= tolerance, truth, predicted)[:, None] == scores
        right = (forgiven & (truth[:, None] == scores)).sum(0)
        figures = np.c_[
            right / forgiven.sum(0).clip(1), right / support, 2 * right / (forgiven.sum(0) + support)
        ]
        rows += [
            (tolerance, float(s), int(n), *f.tolist())
            for s, n, f in zip(scores, support, figures, strict=True)
        ]
        rows.append((tolerance, "mean", len(truth), *figures.mean(0).tolist()))
        rows.append((tolerance, "weighted mean", len(truth), *np.average(figures, 0, support).tolist()))
    return rows


def confusion(found: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """The scores, and the counts with a row for each true one."""
    scores, places = np.unique(found.rounded, return_inverse=True)
    counts = np.zeros((len(scores), len(scores)), int)
    np.add.at(counts, tuple(places.reshape(2, -1)), 1)
    return scores, counts


def band_bias(found: Predictions) -> dict[str, float]:
    """The mean error for thin, middling and fat cows. Scorers tend to pull both ends to the middle."""
    inside = {name: (found.truth >= low) & (found.truth < high) for name, (low, high) in BANDS.items()}
    return {
        name: float((found.predicted - found.truth)[rows].mean())
        for name, rows in inside.items()
        if rows.any()
    }


def interval_reach(found: Predictions) -> float:
    """The half width that should hold a new cow's score nine times in ten. Each cow counts once."""
    _, cow, counts = np.unique(found.groups, return_inverse=True, return_counts=True)
    level = min(1, COVERAGE * (len(counts) + 1) / len(counts))
    errors = np.abs(found.predicted - found.truth)
    return float(np.quantile(errors, level, weights=1 / counts[cow], method="inverted_cdf"))


def crossed_coverage(found: Predictions) -> float:
    """How often that interval holds the score, when the cow had no part in setting its width."""
    folds, hits = np.unique(found.groups, return_inverse=True)[1] % 25, np.zeros(len(found.truth))
    if not folds.any():
        return math.nan
    for fold in np.unique(folds):
        mine = folds == fold
        hits[mine] = np.abs(found.predicted - found.truth)[mine] <= interval_reach(found[~mine])
    return float(np.average(hits, weights=1 / np.bincount(found.groups)[found.groups]))
