"""Match a milking's passes to its tag reads by time, when the two clocks disagree."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

WITHIN_S = 3.0
MOST_OFFSET_S = 3900
"""Minutes of drift, on top of a reader that missed the change to summer time."""
REPEAT_S = 30
SURE = 0.9
_BIN_S, _BLUR_S = 0.1, 0.6
_CHANCE_OF_STRAY = 3e-4  # that a pass has no read, times how many reads a second have no pass


@dataclass(frozen=True)
class Matches:
    """For each pass, its read or -1. `offset_s` is how far the reader's clock is ahead, if that was found."""

    reads: np.ndarray
    offset_s: float | None


def first_reads(times_s: np.ndarray, cows: np.ndarray) -> np.ndarray:
    """The reads that begin a visit, in order of time. A cow by the antenna is read again and again."""
    order = np.lexsort((times_s, cows))
    begins = (np.diff(cows[order], prepend=-1) != 0) | (np.diff(times_s[order], prepend=-np.inf) > REPEAT_S)
    return order[begins][np.argsort(times_s[order[begins]], kind="stable")]


def estimate_offset(passes_s: np.ndarray, reads_s: np.ndarray) -> float | None:
    """The shift at which the two irregular rhythms agree, or None unless one clearly stands out."""
    lags_s = (reads_s - passes_s[:, None]).ravel()
    counts, edges_s = np.histogram(lags_s, round(2 * MOST_OFFSET_S / _BIN_S), (-MOST_OFFSET_S, MOST_OFFSET_S))
    bell = np.exp(-0.5 * (np.arange(-25, 26) * _BIN_S / _BLUR_S) ** 2)
    agreement = cv2.filter2D(counts[None].astype(np.float32), -1, bell[None])[0]
    best_s = edges_s[agreement.argmax()] + _BIN_S / 2
    runner_up = agreement[np.abs(edges_s[:-1] - best_s) > WITHIN_S].max()
    if agreement.max() < max(3.5, 1.35 * runner_up, runner_up + 1.5):
        return None
    return float(np.median(lags_s[np.abs(lags_s - best_s) < 1.5]))


def _assign(passes_s: np.ndarray, reads_s: np.ndarray, within_s: float) -> np.ndarray:
    """Each pair's chance among all one-to-one matchings, by belief propagation (Williams and Lau 2014)."""
    apart_s = np.abs(reads_s - passes_s[:, None])
    nearest_s = apart_s.min(1)[apart_s.min(1) <= within_s]
    jitter_s = max(0.25, 1.48 * np.median(nearest_s)) if len(nearest_s) >= 10 else within_s / 3
    density = 0.97 * np.exp(-0.5 * (apart_s / jitter_s) ** 2) / (2.5 * jitter_s) + 0.03 / (2 * within_s)
    passes, reads = np.nonzero(apart_s <= within_s)
    odds, free = density[passes, reads] / _CHANCE_OF_STRAY, np.ones(len(passes))
    for _ in range(200):
        claims = odds / (1 + np.bincount(passes, odds * free)[passes] - odds * free)
        free = 1 / (1 + np.bincount(reads, claims)[reads] - claims)
    sure = odds * free / (1 + np.bincount(passes, odds * free)[passes]) >= SURE
    # Belief propagation is too sure of itself where two cows could simply be swapped.
    for one in np.flatnonzero(sure):
        rivals = np.flatnonzero(sure & (np.abs(passes - passes[one]) == 1))
        swapped = density[passes[one], reads[rivals]] * density[passes[rivals], reads[one]]
        possible = (apart_s[passes[one], reads[rivals]] <= within_s) & (
            apart_s[passes[rivals], reads[one]] <= within_s
        )
        odds[one] *= not (
            possible
            & (
                swapped
                > (1 - SURE) * density[passes[one], reads[one]] * density[passes[rivals], reads[rivals]]
            )
        ).any()
    matched = np.full(len(passes_s), -1)
    matched[passes[sure & (odds > 0)]] = reads[sure & (odds > 0)]
    return matched


def match_passes(
    passes_s: np.ndarray,
    reads_s: np.ndarray,
    cows: np.ndarray,
    within_s: float = WITHIN_S,
    offset_s: float | None = None,
) -> Matches:
    """`passes_s` are in order, and `cows` are the reads'. An ambiguous pass gets no read.

    With too few passes to find the offset, the clocks are trusted only if nearly all then line up.
    """
    kept, unmatched = first_reads(reads_s, cows), Matches(np.full(len(passes_s), -1), None)
    if not len(kept):
        return unmatched
    offset_s = estimate_offset(passes_s, reads_s[kept]) if offset_s is None else offset_s
    found = _assign(passes_s + (offset_s or 0), reads_s[kept], within_s)
    if offset_s is None:
        around = ((reads_s[kept] > passes_s[0] - 600) & (reads_s[kept] < passes_s[-1] + 600)).sum()
        lined_up = (np.abs(reads_s[kept] - passes_s[:, None]).min(1) <= within_s).sum()
        if lined_up < 0.9 * min(len(passes_s), around) or around > 2 * len(passes_s) + 3:
            return unmatched
    return Matches(np.where(found >= 0, kept[found], -1), offset_s)
