"""The pen's time budget: each behavior's share of the time that cows were in view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbr_yolo.behavior.timeline import Timeline


@dataclass(frozen=True)
class Budget:
    """By behavior. `cow_seconds` is None for photos, and `shares` is None if no cow was seen."""

    samples: int
    observed_s: float
    mean_counts: dict[str, float]
    cow_seconds: dict[str, float] | None
    shares: dict[str, float] | None


def time_budget(timelines: Sequence[Timeline]) -> Budget:
    """Pool videos, weighing each sample by its time, or pool photos, weighing each the same."""
    timed = timelines[0].is_video
    weights = np.concatenate([timeline.durations_s if timed else [1.0] for timeline in timelines])
    totals = weights @ np.concatenate([timeline.counts for timeline in timelines])

    def by_behavior(values: np.ndarray) -> dict[str, float]:
        return dict(zip(timelines[0].classes, values.tolist(), strict=True))

    return Budget(
        samples=len(weights),
        observed_s=float(weights.sum()) if timed else 0.0,
        mean_counts=by_behavior(totals / weights.sum()),
        cow_seconds=by_behavior(totals) if timed else None,
        shares=by_behavior(totals / totals[~timelines[0].kinds].sum()) if totals.any() else None,
    )
