"""Join a recorder's files, or a time-lapse's stills, into one recording for each camera."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from cbr_yolo.behavior.observation import Observation
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.cameras import camera_of, camera_or_folder, named_start
from cbr_yolo.media.clock import in_utc
from cbr_yolo.media.files import shared_folders, short_names
from cbr_yolo.media.timing import GAP_S, Coverage

FEWEST_STILLS, SLOWEST_STILLS_S = 3, 3600
FOLLOWS_WITHIN_S = 60


@dataclass(frozen=True)
class Piece:
    """One file. It begins `offset_s` into its recording, and gives it these `samples`.

    Its first `repeated` samples are left out, because the file before it covers them.
    """

    path: Path
    name: str
    seen: Observation
    start: datetime | None
    offset_s: float = 0.0
    samples: range = range(0)
    repeated: int = 0

    @property
    def start_s(self) -> float:
        """In seconds since 1970."""
        return self.start.timestamp() if self.start else 0.0

    @property
    def length_s(self) -> float:
        """0 for a photo."""
        return self.seen.coverage.length_s if self.seen.coverage else 0.0


@dataclass(frozen=True)
class Recording:
    """A camera's files as one observation, or one file that stands alone."""

    name: str
    observation: Observation
    pieces: list[Piece]


def join_recordings(
    observations: Mapping[Path, Observation], start: datetime | None, zone: ZoneInfo | None
) -> list[Recording]:
    """Files are one camera's if their paths differ only in their times, or if they follow on closely."""
    names, cameras = short_names(observations), defaultdict(list)
    loose: dict[object, list[Piece]] = defaultdict(list)
    groups: list[list[Piece]] = []
    for path, seen in observations.items():
        began = start or seen.start
        piece = Piece(path, names[path], seen, began and in_utc(began, zone))
        if began:
            cameras[camera_of(path), seen.size, seen.coverage is None].append(piece)
        else:
            groups.append([piece])
    for (camera, *kind), pieces in cameras.items():
        if len(pieces) > 1 and named_start(pieces[0].path):
            groups += _as_timelines(_across_clock_changes(pieces, zone), certain=True)
        else:  # numbered files, or a time that only the container knows
            name = re.sub(r"\d{3,}", "", camera.name) if named_start(pieces[0].path) else ""
            loose[pieces[0].path.parent, name, *kind] += pieces
    for pieces in loose.values():
        groups += _as_timelines(pieces, certain=False)

    root, order = Path(*shared_folders(observations)), {path: place for place, path in enumerate(names)}
    recordings: dict[str, Recording] = {}
    for pieces in sorted(groups, key=lambda group: order[group[0].path]):
        camera = camera_or_folder(pieces[0].path)
        name = camera.relative_to(root).as_posix() if root in camera.parents else camera.name
        name = pieces[0].name if len(pieces) == 1 else name
        name = f"{name}, from {pieces[0].name}" if name in recordings else name
        recordings[name] = _joined(name, pieces)
    return list(recordings.values())


def _across_clock_changes(pieces: Sequence[Piece], zone: ZoneInfo | None) -> list[Piece]:
    """When summer time ends, an hour's names come twice. Of two that clash, the newer file is the later."""
    kept, repeating = [], []
    for piece in pieces:
        later = in_utc(piece.seen.start.replace(fold=1), zone) if piece.seen.start else None
        if later and later.timestamp() > piece.start_s:
            repeating.append((piece.path.stat().st_mtime if piece.path.exists() else 0, piece, later))
        else:
            kept.append(piece)
    first_time: list[Piece] = []
    for _, piece, later in sorted(repeating, key=lambda entry: entry[0]):
        if any(abs(piece.start_s - one.start_s) < one.length_s / 2 for one in first_time):
            kept.append(replace(piece, start=later))
        else:
            first_time.append(piece)
    return kept + first_time


def _as_timelines(pieces: Sequence[Piece], certain: bool) -> list[list[Piece]]:
    """The pieces as one group in order of time, or each alone if they do not make one recording."""
    pieces = sorted(pieces, key=lambda piece: piece.start_s)
    steps_s = np.diff([piece.start_s for piece in pieces])
    lengths_s = np.array([piece.length_s for piece in pieces])
    if pieces[0].seen.coverage is None:
        usual_s = np.median(steps_s) if len(pieces) >= FEWEST_STILLS else 0
        joins = 0 < usual_s <= SLOWEST_STILLS_S and np.mean(np.abs(steps_s / usual_s - 1) < 0.2) >= (
            0.5 if certain else 0.8
        )
    else:  # two cameras that ran side by side must never be taken for one that overlaps
        pauses_s = steps_s - lengths_s[:-1]
        joins = certain or (
            len(pieces) > 1
            and (steps_s > lengths_s[:-1] / 2).all()
            and np.median(pauses_s) < FOLLOWS_WITHIN_S
        )
    return [pieces] if joins else [[piece] for piece in pieces]


def _joined(name: str, pieces: Sequence[Piece]) -> Recording:
    first = pieces[0]
    if len(pieces) == 1:
        return Recording(
            name,
            replace(first.seen, start=first.start),
            [replace(first, samples=range(len(first.seen.times_s)))],
        )
    still_s = float(np.median(np.diff([piece.start_s for piece in pieces])))
    placed, times_s, covered, frames, examples = [], [], [], list[Detections](), dict[int, bytes]()
    until_s, checks = -1.0, dict[int, Detections]()
    for piece in pieces:
        offset_s, seen = piece.start_s - first.start_s, piece.seen
        repeated = int(np.searchsorted(seen.times_s + offset_s, until_s - 1e-3))
        samples = range(len(frames), len(frames) + len(seen.frames) - repeated)
        placed.append(replace(piece, offset_s=offset_s, samples=samples, repeated=repeated))
        times_s.append(seen.times_s[repeated:] + offset_s)
        frames += seen.frames[repeated:]
        examples |= {samples.start + n - repeated: jpeg for n, jpeg in seen.examples.items() if n >= repeated}
        checks |= {samples.start + n - repeated: found for n, found in seen.checks.items() if n >= repeated}
        covered += [(a + offset_s, b + offset_s) for a, b in _stretches(seen.coverage or Coverage(still_s))]
        until_s = max(until_s, offset_s + max(piece.length_s, 0.01))
    # A name's time is rounded to the second, and a time-lapse's beat is uneven.
    slack_s = GAP_S if first.seen.coverage else still_s / 2
    starts_s, ends_s = np.array(sorted(covered)).T
    ends_s = np.maximum.accumulate(ends_s)
    gaps = [
        (a, b) for a, b in zip(ends_s[:-1].tolist(), starts_s[1:].tolist(), strict=True) if b - a > slack_s
    ]
    whole = Observation(
        first.seen.size,
        np.concatenate(times_s),
        frames,
        Coverage(float(ends_s[-1]), gaps),
        first.start,
        examples,
        checks,
    )
    return Recording(name, whole, placed)


def _stretches(coverage: Coverage) -> Iterator[tuple[float, float]]:
    edges_s = [0.0, *itertools.chain(*coverage.gaps), coverage.length_s]
    return zip(edges_s[::2], edges_s[1::2], strict=True)
