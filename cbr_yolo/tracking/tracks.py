"""Link detections into tracks. Every limit is in seconds, so any sampling rate behaves alike.

The whole recording is at hand, so a faint box is judged by what came after it as well as before.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbr_yolo.data.boxes import centers, iou, match, sizes
from cbr_yolo.data.detections import SURE, Detections

SPARSE_S = 2.0
"""With samples further apart than this, a cow may have left and another taken her place."""
LOST_S = 4.0
"""How long a cow that is on the move may go unseen and keep her track."""
HIDDEN_S = 60.0
"""How long one that stays in her place may."""
SAME_PLACE_IOU = 0.4
SUPPORT_S = 2.5
"""A box counts when the track's mean confidence, this long either side, is at least `SUPPORTED`."""
SUPPORTED = 0.25
SAME_IOU = 0.2


@dataclass(frozen=True)
class Track:
    """One cow over consecutive samples. Where she was missed, `seen` is False and her box is estimated."""

    samples: np.ndarray
    found: Detections
    seen: np.ndarray


def too_far_apart(steps_s: Any) -> Any:
    """Whether no track can cross each step. A frame comes a little after the moment that was asked for."""
    return steps_s > SPARSE_S * 1.05


def window_mean(times_s: np.ndarray, values: np.ndarray, reach_s: float) -> np.ndarray:
    """For each row, the mean of the rows within `reach_s` of it."""
    first = np.searchsorted(times_s, times_s - reach_s - 1e-6)
    last = np.searchsorted(times_s, times_s + reach_s + 1e-6)
    totals = np.concatenate([np.zeros((1, *values.shape[1:])), values.cumsum(0, dtype=float)])
    return ((totals[last] - totals[first]).T / (last - first)).T


def runs_of(values: np.ndarray) -> list[tuple[int, int]]:
    """The (start, stop) of each run of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return [(start, stop) for start, stop in itertools.pairwise(edges) if stop > start]


def build_tracks(times_s: np.ndarray, frames: Sequence[Detections]) -> list[Track]:
    """Tracks in order of first sample, then from the left. None crosses a pause over `SPARSE_S`."""
    tracks = []
    stretch = np.cumsum(too_far_apart(np.diff(times_s, prepend=-np.inf)))
    for start, stop in runs_of(stretch):
        if stop - start == 1:
            sure = frames[start].sure()
            tracks += [Track(np.array([start]), sure[[row]], np.array([True])) for row in range(len(sure))]
            continue
        everything = Detections.joined(frames[start:stop])
        samples = np.repeat(np.arange(start, stop), [len(frame) for frame in frames[start:stop]])
        parts = [
            part
            for rows in _link(times_s[start:stop], frames[start:stop])
            for part in _supported_parts(times_s, (start, stop), samples[rows], everything[rows])
        ]
        tracks += _rejoined(times_s, parts)
    return sorted(tracks, key=lambda track: (track.samples[0], track.found.boxes[0, 0]))


def _link(times_s: np.ndarray, frames: Sequence[Detections]) -> list[list[int]]:
    """Chains of detections, which are numbered through all the frames."""
    chains: list[list[int]] = []
    # One row for each chain that may still go on.
    ids = np.zeros(0, int)
    boxes = np.zeros((0, 4))
    velocity = np.zeros((0, 2))
    seen_s = np.zeros(0)
    trust = np.zeros(0)
    offset = 0
    for time_s, found in zip(times_s, frames, strict=True):
        alive = time_s - seen_s <= LOST_S
        ids, boxes, velocity, seen_s, trust = (part[alive] for part in (ids, boxes, velocity, seen_s, trust))
        away_s = (time_s - seen_s)[:, None]
        expected = boxes + np.tile(velocity * np.minimum(away_s, SPARSE_S), 2)
        overlaps = np.maximum(iou(expected, found.boxes), 0.9 * iou(boxes, found.boxes))
        # Confident chains and boxes pair first, so that a faint duplicate cannot take a cow's place.
        confidence = found.confidence
        weights = 0.5 + 0.25 * (trust[:, None] + confidence)
        pairs = np.array(match(np.where(overlaps >= SAME_IOU, overlaps * weights, 0), 0.01), int).reshape(
            -1, 2
        )
        old, new = pairs.T
        velocity[old] = (velocity[old] + shift(found.boxes[new] - boxes[old]) / away_s[old]) / 2
        boxes[old] = found.boxes[new]
        seen_s[old] = time_s
        trust[old] = 0.7 * trust[old] + 0.3 * confidence[new]
        for chain, row in zip(ids[old], new, strict=True):
            chains[chain].append(offset + row)
        fresh = np.delete(np.arange(len(found)), new)
        if len(fresh):
            ids = np.append(ids, len(chains) + np.arange(len(fresh)))
            boxes = np.vstack([boxes, found.boxes[fresh]])
            velocity = np.vstack([velocity, np.zeros((len(fresh), 2))])
            seen_s = np.append(seen_s, np.full(len(fresh), time_s))
            trust = np.append(trust, confidence[fresh])
            chains += [[offset + int(row)] for row in fresh]
        offset += len(found)
    return chains


def shift(moves: np.ndarray) -> np.ndarray:
    """How far boxes moved as a whole, in x and y, given the moves of their four sides.

    A head that swings, or a neighbor who hides the rump, moves one side of a box. A step moves
    both. So this is the smaller move of the two sides, and zero if they part or close in.
    """
    near, far = moves[:, :2], moves[:, 2:]
    return (near * far > 0) * np.sign(near) * np.minimum(np.abs(near), np.abs(far))


def _supported_parts(
    times_s: np.ndarray, stretch: tuple[int, int], samples: np.ndarray, found: Detections
) -> list[Track]:
    """Fill a chain's misses, and keep the parts of it that have enough confidence around them."""
    around = np.searchsorted(times_s, times_s[samples[[0, -1]]] + (-SUPPORT_S, SUPPORT_S)) + np.array([0, 1])
    span = np.arange(*around.clip(*stretch))
    confidence = np.zeros(len(span))
    confidence[samples - span[0]] = found.confidence
    kept = window_mean(times_s[span], confidence, SUPPORT_S) >= SUPPORTED
    # A clear box counts next to another, even at a chain's end, where half of the window is empty.
    clear = confidence >= SURE + 0.15
    kept |= clear & (np.r_[clear[1:], False] | np.r_[False, clear[:-1]])
    seen = confidence > 0

    parts = [start + np.flatnonzero(seen[start:stop]) for start, stop in runs_of(kept) if kept[start]]
    return [
        _filled(times_s, samples[rows], found[rows])
        for part in parts
        if len(part)
        for rows in [np.searchsorted(samples, span[part])]
    ]


def _filled(times_s: np.ndarray, samples: np.ndarray, found: Detections) -> Track:
    """A track from the samples at which she was seen."""
    span = np.arange(samples[0], samples[-1] + 1)
    boxes, scores = (
        np.stack([np.interp(times_s[span], times_s[samples], column) for column in columns.T], 1)
        for columns in (found.boxes, found.scores)
    )
    return Track(span, Detections(boxes, scores), np.isin(span, samples))


def _rejoined(times_s: np.ndarray, parts: Sequence[Track]) -> list[Track]:
    """Join each track to one that ended in the same place shortly before, if that cow was staying put.

    She was hidden, as by a cow that stood in front of her. One that was walking may have left.
    """
    cows: list[list[Track]] = []
    waiting: list[list[Track]] = []
    for part in sorted(parts, key=lambda part: part.samples[0]):
        first = part.samples[0]
        waiting = [cow for cow in waiting if times_s[first] - times_s[cow[-1].samples[-1]] <= HIDDEN_S]
        ended = [cow for cow in waiting if cow[-1].samples[-1] < first]
        last_boxes = np.array([cow[-1].found.boxes[-1] for cow in ended]).reshape(-1, 4)
        overlaps = iou(last_boxes, part.found.boxes[:1])[:, 0]
        if overlaps.max(initial=0) >= SAME_PLACE_IOU:
            cow = ended[overlaps.argmax()]
            waiting = [other for other in waiting if other is not cow]
        else:
            cows.append(cow := [])
        cow.append(part)
        if _stays_put(times_s, part):
            waiting.append(cow)
    return [
        cow[0]
        if len(cow) == 1
        else _filled(
            times_s,
            np.concatenate([part.samples[part.seen] for part in cow]),
            Detections.joined([part.found[part.seen] for part in cow]),
        )
        for cow in cows
    ]


def _stays_put(times_s: np.ndarray, track: Track) -> bool:
    """Whether she ends about where she was `LOST_S` before."""
    own_s = times_s[track.samples]
    earlier = int(np.searchsorted(own_s, own_s[-1] - LOST_S, "right")) - 1
    return earlier >= 0 and iou(track.found.boxes[[earlier]], track.found.boxes[-1:])[0, 0] >= SAME_PLACE_IOU


def speeds(times_s: np.ndarray, boxes: np.ndarray, frame_size: tuple[int, int]) -> np.ndarray:
    """Speed at each sample, in body lengths a second. NaN if the track is too brief to tell.

    It takes 2 s either side for an amble to stand out from the jitter of a box. That would smear the
    ends of a brisk walk, so the speed is capped by that of the box's center over 1 s either side.
    """
    if len(times_s) == 1:
        return np.array([np.nan])
    wide, narrow = (_side_speeds(times_s, boxes, frame_size, reach_s) for reach_s in (2.0, 1.0))
    return np.minimum(np.linalg.norm(shift(wide), axis=1), np.linalg.norm(centers(narrow), axis=1))


def _side_speeds(
    times_s: np.ndarray, boxes: np.ndarray, frame_size: tuple[int, int], reach_s: float
) -> np.ndarray:
    index = np.arange(len(times_s))
    first = np.minimum(np.searchsorted(times_s, times_s - reach_s - 1e-6), index - 1).clip(0)
    last = np.maximum(np.searchsorted(times_s, times_s + reach_s + 1e-6) - 1, index + 1).clip(max=index[-1])
    before, after = boxes[first], boxes[last]
    # A side that the frame's edge holds in place says nothing, so it follows the opposite side.
    edge = np.array([0, 0, *frame_size])
    held = np.maximum(np.abs(before - edge), np.abs(after - edge)) < 0.004 * max(frame_size)
    moves = np.where(held, np.roll(after - before, 2, 1) / 3, after - before)
    length = np.maximum(sizes(before), sizes(after)).max(1).clip(1)
    elapsed_s = times_s[last] - times_s[first]
    return moves / (length * np.where(elapsed_s >= 0.4, elapsed_s, np.nan))[:, None]
