"""The card that describes a model folder: `card.json`, beside `model.onnx` and `model.pt`."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cbr_yolo.errors import reading
from cbr_yolo.runs.files import read_versioned, write_json

FORMAT = 1
CARD, GRAPH, CHECKPOINT = "card.json", "model.onnx", "model.pt"


@dataclass(frozen=True)
class ModelCard:
    """`sha256` is that of the checkpoint. `about` is for people: data, recipe, figures, limits."""

    name: str
    classes: list[str]
    side_px: int
    strides: list[int]
    precision: str
    sha256: str
    about: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> ModelCard:
        """Read a model folder's card."""
        content = read_versioned(folder / CARD, FORMAT)
        with reading(folder / CARD, TypeError, what="not a model card"):
            return cls(**{key: value for key, value in content.items() if key != "format"})

    def write(self, folder: Path) -> None:
        """Write the card. It goes last, so a folder that has one is complete."""
        write_json(folder / CARD, {"format": FORMAT, **asdict(self)})


def file_hash(path: Path) -> str:
    """A file's SHA-256."""
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
