"""The contour paper's quality control, and its mean of the frames around each scoring."""

from __future__ import annotations

import warnings

import numpy as np

WITHIN_DAYS = 3
FEWEST_FRAMES = 5


def weighted_mean(features: np.ndarray, days_apart: np.ndarray) -> np.ndarray | None:
    """One cow's frames as one row, or None if too few were taken near the day that she was scored.

    Values over three deviations from her mean are dropped, twice. A frame weighs 1 / (1 + days apart).
    """
    near = np.abs(days_apart) <= WITHIN_DAYS
    if near.sum() < FEWEST_FRAMES:
        return None
    kept = features[near].astype(float)
    with warnings.catch_warnings(action="ignore"):  # a feature that no frame has stays missing
        for _ in range(2):
            kept[np.abs(kept - np.nanmean(kept, 0)) > 3 * np.nanstd(kept, 0, ddof=1)] = np.nan
        weights = np.isfinite(kept) / (1 + np.abs(days_apart[near, None]))
        return np.nansum(kept * weights, 0) / weights.sum(0)
