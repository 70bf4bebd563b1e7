"""Decide what a tracked cow is doing at each sample, from her looks, her motion and her place."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Sequence

import numpy as np

from cbr_yolo.data.behaviors import EATING, STANDING, WALKING, is_lying
from cbr_yolo.tracking.tracks import runs_of, window_mean

WALKING_SPEED = 0.05
"""Body lengths a second, or about 0.12 m/s: a slow amble."""
BRISK_SPEED = 0.15
"""Faster than a cow grazes, or shifts while she lies. Above it she is walking, however she looks."""
SMOOTH_S = 1.5
SHORTEST_BOUT_S = 1.5
SHORTEST_POSTURE_S = 10.0
"""A cow cannot lie down and rise again, or rise and lie down again, in less."""
CHANGE_COST_S = 2.0
"""The seconds of certain evidence that it takes to change a cow's posture."""


def label_track(
    times_s: np.ndarray,
    durations_s: np.ndarray,
    scores: np.ndarray,
    speed: np.ndarray,
    at_feed: np.ndarray | None,
    classes: Sequence[str],
) -> np.ndarray:
    """The index into `classes` for each sample of one track. `speed` is NaN where it is unknown."""
    standing, walking, eating = (
        classes.index(name) if name in classes else -1 for name in (STANDING, WALKING, EATING)
    )
    looks, lies = window_mean(times_s, scores, SMOOTH_S), np.array([is_lying(name) for name in classes])
    # Posture comes first: the other classes divide one cow on her feet among themselves.
    evidence = np.where(speed > BRISK_SPEED, -1, 2 * looks[:, lies].sum(1) / looks.sum(1).clip(1e-6) - 1)
    down = steady_posture(evidence, durations_s)
    down = merge_short_bouts(down, durations_s, SHORTEST_POSTURE_S, SHORTEST_BOUT_S)
    lying = np.where(lies, looks, -1).argmax(1)
    looks[:, lies] = -1

    moving = np.zeros(len(looks), bool)
    if standing >= 0 and walking >= 0:
        timed = ~np.isnan(speed)
        looks[timed, standing] += looks[timed, walking]
        looks[timed, walking] = -1
        moving = speed > np.where(looks.argmax(1) == eating, BRISK_SPEED, WALKING_SPEED)
    if at_feed is not None and standing >= 0 and eating >= 0:
        looks[:, standing] += looks[:, eating]
        looks[:, eating] = np.where(at_feed, looks[:, standing] + 1e-6, -1)
    labels = np.where(down, lying, np.where(moving, walking, looks.argmax(1)))
    for start, stop in runs_of(down):
        labels[start:stop] = merge_short_bouts(
            labels[start:stop], durations_s[start:stop], SHORTEST_BOUT_S, SHORTEST_BOUT_S
        )
    return labels


def steady_posture(evidence: np.ndarray, durations_s: np.ndarray) -> np.ndarray:
    """Whether she lies, from evidence between -1 and 1: the best path, where each change has a cost.

    A half-hidden cow looks a little more like one posture for a while, and then like the other. That is
    not enough to pay for a change, and a few seconds of a clear view are.
    """
    runs = runs_of(evidence > 0)
    if len(runs) < 2:
        return evidence > 0
    sums = np.add.reduceat(evidence * durations_s, [start for start, _ in runs]).tolist()
    # Viterbi with two states: `lead` is how far the best path that ends lying is ahead of the other.
    leads = list(
        itertools.accumulate(sums, lambda lead, run: min(max(lead, -CHANGE_COST_S), CHANGE_COST_S) + run)
    )
    down = [leads.pop() > 0]
    for lead in reversed(leads):
        down.append(lead > 0 if abs(lead) > CHANGE_COST_S else down[-1])
    return np.repeat(down[::-1], [stop - start for start, stop in runs])


def merge_short_bouts(
    labels: np.ndarray, durations_s: np.ndarray, shortest_s: float, shortest_end_s: float
) -> np.ndarray:
    """Give each bout under `shortest_s` to its longer neighbor, the shortest bout first.

    The first and last bouts are cut off by the track's ends, and may be longer than they seem,
    so they need only last `shortest_end_s`.
    """
    runs = runs_of(labels)
    if len(runs) < 2:
        return labels
    elapsed = np.concatenate([[0], durations_s.cumsum()])
    stop_of, start_of = dict(runs), {stop: start for start, stop in runs}
    label_of = {start: labels[start] for start in stop_of}

    def entry(start: int) -> tuple[float, int, int]:
        return round(elapsed[stop_of[start]] - elapsed[start], 6), start, stop_of[start]

    queue = sorted(map(entry, stop_of))
    while queue and len(stop_of) > 1:
        length_s, start, stop = heapq.heappop(queue)
        if stop_of.get(start) != stop:  # it has been merged since
            continue
        neighbors = [other for other in (start_of.get(start), stop) if other in stop_of]
        if length_s >= (shortest_s if len(neighbors) == 2 else shortest_end_s):
            continue
        label = label_of[max(neighbors, key=entry)]
        joined = sorted([start, *(other for other in neighbors if label_of[other] == label)])
        start, stop = joined[0], stop_of[joined[-1]]
        for other in joined:
            del start_of[stop_of.pop(other)]
        stop_of[start], start_of[stop], label_of[start] = stop, start, label
        heapq.heappush(queue, entry(start))
    starts = sorted(stop_of)
    return np.repeat([label_of[start] for start in starts], np.diff([*starts, len(labels)]))
