"""Add up counts of cows by the hour on the farm's clock."""

from __future__ import annotations

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

Periods = dict[tuple[str, str], np.ndarray]
"""By camera and the period's start: the seconds observed, and then the cow-seconds of each class."""


def add_hours(
    hours: Periods,
    camera: str,
    moments_s: np.ndarray,
    durations_s: np.ndarray,
    counts: np.ndarray,
    zone: ZoneInfo | None,
) -> None:
    """`moments_s` count from 1970. A sample that spans the turn of an hour is shared between the two."""
    first = datetime.fromtimestamp(moments_s[0], zone).replace(minute=0, second=0, microsecond=0).timestamp()
    edges_s = np.arange(first, moments_s[-1] + durations_s[-1] + 3600, 3600)
    amounts = np.c_[np.ones(len(counts)), counts] * durations_s[:, None]
    knots_s = np.c_[moments_s - first, moments_s - first + durations_s].ravel()
    totals = np.repeat(np.vstack([amounts[:1] * 0, amounts.cumsum(0)]), 2, 0)[1:-1]
    by_hour = np.diff([np.interp(edges_s - first, knots_s, column) for column in totals.T]).T
    for edge_s, sums in zip(edges_s.tolist(), by_hour, strict=False):
        if sums[0] > 1e-3:
            key = camera, datetime.fromtimestamp(edge_s).astimezone(zone).isoformat()
            hours[key] = hours.get(key, 0) + sums
