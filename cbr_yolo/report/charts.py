"""The geometry of the pages' charts, which are inline SVG."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

MOST_COLUMNS = 240


@dataclass(frozen=True)
class StackedChart:
    """SVG paths, one per class from the top of the stack down, in a box `length` wide and `top` high."""

    paths: list[tuple[int, str]]
    length: float
    top: int


def stacked_counts(
    starts: np.ndarray, durations: np.ndarray, counts: np.ndarray, length: float
) -> StackedChart:
    """Stack the counts over time. A long run is averaged in columns, and unseen time stays blank."""
    ends, heights = starts + durations, counts.astype(float)
    if len(starts) > MOST_COLUMNS:
        # A column never spans a gap, unless there are too many gaps to draw.
        after_gap = np.r_[True, starts[1:] > ends[:-1] + length / MOST_COLUMNS / 4]
        first = np.flatnonzero(after_gap | (np.diff(starts * MOST_COLUMNS // length, prepend=-1) > 0))
        heights = (
            np.add.reduceat(counts * durations[:, None], first) / np.add.reduceat(durations, first)[:, None]
        )
        starts, ends = starts[first], np.maximum.reduceat(ends, first)
    stacked = heights[:, ::-1].cumsum(1)[:, ::-1]
    top = max(1, math.ceil(stacked.max() - 1e-6))
    paths = [
        (
            index,
            "".join(
                f"M{a:.7g} {top}V{top - h:.3f}H{b:.7g}V{top}"
                for a, b, h in zip(starts, ends, column, strict=True)
            ),
        )
        for index, column in enumerate(stacked.T)
    ]
    return StackedChart(paths, length, top)
