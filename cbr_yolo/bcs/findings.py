"""What the `bcs` commands find, as it is stored, and as their tables and the Python interface give it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbr_yolo.bcs.judging import Score
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import to_jpeg
from cbr_yolo.runs.files import replacing
from cbr_yolo.runs.folder import fingerprint
from cbr_yolo.runs.inputs import CROPS

PASSES, SCORES = "passes.csv", "scores.csv"
PASS_COLUMNS = ("source", "pass", "start_s", "end_s", "bcs", "bcs_low", "bcs_high", "status", "crop", "clock")


@dataclass(frozen=True)
class Finding:
    """One pass, or one cow in a photo or depth frame. `crop` counts from the run's folder.

    `place` is the tail box in a photo, and in a depth frame the pins and the heading. For a pass it is where
    her tail was first and last, in the units of `size`: shares of the frame's longer side.
    """

    score: Score
    crop: str | None = None
    size: float | None = None
    place: Sequence[float] | None = None
    start_s: float | None = None
    end_s: float | None = None
    source: str = ""
    clock: str | None = None

    @property
    def cells(self) -> tuple[object, ...]:
        """`bcs`, `bcs_low`, `bcs_high`, `status`, `crop` and `clock`."""
        return self.score.bcs, self.score.low, self.score.high, self.score.status, self.crop, self.clock


@dataclass(frozen=True)
class BcsRun:
    """`scoring_page` is where a vet scores the crops. `notes` are for the user to read."""

    report: Path
    findings: list[Finding]
    scoring_page: Path | None
    notes: list[str]
    skipped: list[InputError]


def pass_row(number: int, found: Finding) -> tuple[object, ...]:
    """The `PASS_COLUMNS`."""
    return found.source, number, f"{found.start_s:.3f}", f"{found.end_s:.3f}", *found.cells


def pack(findings: Iterable[Finding], **facts: object) -> bytes:
    """The stored form: JSON."""
    return json.dumps({"findings": [asdict(found) for found in findings], **facts}, default=str).encode()


def unpack(stored: bytes) -> tuple[list[Finding], dict[str, Any]]:
    """The reverse of `pack`."""
    facts = json.loads(stored)
    return [Finding(**{**found, "score": Score(**found["score"])}) for found in facts.pop("findings")], facts


def crop_stem(path: Path) -> str:
    """Two files of one name get different crops, and a file that is moved keeps its own."""
    return f"{path.stem[:60]}-{fingerprint(path)[-6:]}"


def save_crop(out: Path, name: str, image: np.ndarray) -> str:
    """Return its path from `out`. It is fine enough to train on."""
    with replacing(out / CROPS / f"{name}.jpg") as file:
        file.write_bytes(to_jpeg(image, 95))
    return f"{CROPS}/{name}.jpg"
