"""The card that describes a model folder: `card.json`, beside `model.onnx` and the weights."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cbr_yolo.errors import reading
from cbr_yolo.runs.files import read_versioned, write_json

FORMAT = 3
CARD, GRAPH, CHECKPOINT, TENSORS = "card.json", "model.onnx", "model.pt", "model.safetensors"
ENCODER, FAST = "encoder.onnx", "fast"
"""In an accurate model's folder: its frozen encoder, and the folder of the YOLO distilled from it."""
ACCURATE = "accurate"


@dataclass(frozen=True)
class ModelCard:
    """`sha256` is that of the checkpoint. `about` is for people: data, recipe, figures, limits.

    Only an accurate model has a `threshold`, the heat from which a cow counts. It may have `fast`, the hash
    of the YOLO that stands in for it on video. A taught one has the `scenes` that it was taught, and perhaps
    `places`, where cows lie in them.
    """

    name: str
    classes: list[str]
    side_px: int
    strides: list[int]
    precision: str
    sha256: str
    about: dict[str, Any] = field(default_factory=dict)
    kind: str = "yolo"
    threshold: float | None = None
    fast: str | None = None
    scenes: list[str] = field(default_factory=list)
    places: dict[str, Any] | None = None

    @classmethod
    def read(cls, folder: Path) -> ModelCard:
        """Read a model folder's card."""
        with reading(folder / CARD, TypeError, what="not a detector's card"):
            return cls(**read_card(folder))

    def write(self, folder: Path) -> None:
        """Write the card. It goes last, so a folder that has one is complete."""
        write_card(folder, asdict(self))


def read_card(folder: Path) -> dict[str, Any]:
    """Any model's card. Format 1 had no `kind`, and was always a YOLO's."""
    return {key: value for key, value in read_versioned(folder / CARD, FORMAT).items() if key != "format"}


def write_card(folder: Path, content: dict[str, Any]) -> None:
    """Write any model's card."""
    write_json(folder / CARD, {"format": FORMAT, **content})


def file_hash(path: Path) -> str:
    """A file's SHA-256."""
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
