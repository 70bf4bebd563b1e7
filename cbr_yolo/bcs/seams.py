"""A recorder may start a new file while a cow is under the camera. She is still one pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbr_yolo.bcs.findings import Finding
from cbr_yolo.bcs.judging import NO_SCORER
from cbr_yolo.bcs.passes import BRIEF_S, FARTHEST

SEAM_S = 2.0
"""The times in names are rounded, and a recorder may lose a moment between files."""


@dataclass(frozen=True)
class RaceFile:
    """One file's passes, in order of time. `start_s` counts from 1970, if it is known."""

    camera: Path
    start_s: float | None
    length_s: float
    passes: list[Finding]


def join_across_files(files: Sequence[RaceFile]) -> None:
    """Leave each such pass in the file where it began, with an `end_s` past that file's end."""
    later: dict[Path, tuple[float, RaceFile]] = {}
    timed = [(file.start_s, file) for file in files if file.start_s is not None]
    for start_s, file in sorted(timed, key=lambda entry: -entry[0]):
        next_s, following = later.get(file.camera, (np.inf, file))
        later[file.camera] = start_s, file
        if abs(next_s - start_s - file.length_s) > SEAM_S:
            continue
        for index, one in enumerate(file.passes):
            rests = [rest for rest in following.passes if _carries_on(one, rest, file.length_s)]
            if rests:
                following.passes.remove(rest := rests[0])
                best = max(
                    one, rest, key=lambda half: half.score.bcs is not None or half.score.status == NO_SCORER
                )
                end_s = next_s - start_s + (rest.end_s or 0)
                file.passes[index] = replace(best, start_s=one.start_s, end_s=end_s, place=one.place)


def _carries_on(one: Finding, rest: Finding, length_s: float) -> bool:
    if (
        not (one.place and rest.place and one.size)
        or max(length_s - (one.end_s or 0), rest.start_s or 0) > BRIEF_S
    ):
        return False
    return bool(np.linalg.norm(np.subtract(one.place[2:], rest.place[:2])) <= FARTHEST * one.size)
