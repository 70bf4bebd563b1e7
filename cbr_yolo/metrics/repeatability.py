"""The share of the variance in scores that lies between cows, from a REML mixed model."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
import polars as pl

from cbr_yolo.data.predictors import factors, legendre

FEWEST_REPEATED = 5


@dataclass(frozen=True)
class Repeatability:
    """`value` with its 95% interval, and what it rests on."""

    value: float
    low: float
    high: float
    cows: int
    repeated_cows: int
    fixed_effects: list[str]


def repeatability(rows: pl.DataFrame, scores: np.ndarray, cows: np.ndarray) -> Repeatability | None:
    """Scorer within herd, round, and a fourth-order curve of the week within herd are fixed effects.

    Each is used if `rows` has it. None if too few cows were scored twice, or their scores never differ.
    """
    from scipy.linalg import qr
    from statsmodels.regression.mixed_linear_model import MixedLM

    _, cow, counts = np.unique(cows, return_inverse=True, return_counts=True)
    if (counts > 1).sum() < FEWEST_REPEATED or np.allclose(scores, (np.bincount(cow, scores) / counts)[cow]):
        return None
    classes = factors(rows).fill_null("")
    effects = {
        "scorer within herd": (classes["herd"] + "\0" + classes["scorer"]).to_dummies().to_numpy(),
        "round": classes["round"].to_dummies().to_numpy(),
        "lactation week": np.hstack(
            [
                np.nan_to_num(legendre(rows, 4)) * herd[:, None]
                for herd in classes["herd"].to_dummies().to_numpy().T
            ]
        ),
    }
    design = np.hstack(list(effects.values()), dtype=float)
    triangle, order = qr(design, mode="r", pivoting=True)
    design = design[:, order[: (np.abs(np.diag(triangle)) > 1e-7).sum()]]
    with warnings.catch_warnings(action="ignore"):  # it warns whenever the variance is small
        fitted = MixedLM(scores, design, cow).fit(reml=True)
        ratio, error = float(fitted.cov_re_unscaled[0, 0]), float(fitted.bse[-1])
    value = ratio / (1 + ratio)
    reach = 1.96 * error / (1 + ratio) ** 2 if np.isfinite(error) else 1.0
    used = [name for name, columns in effects.items() if np.ptp(columns, axis=0).any()]
    return Repeatability(
        value, max(0, value - reach), min(1, value + reach), len(counts), int((counts > 1).sum()), used
    )
