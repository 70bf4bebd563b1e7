"""Write files so that they are never seen half written, and read versioned ones back."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cbr_yolo.errors import InputError, reading


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden file beside `path` to write to, which takes its place on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    """Write readable JSON. Paths and dates become text."""
    with replacing(path) as file:
        file.write_text(json.dumps(content, indent=2, default=str) + "\n", encoding="utf-8")


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read one of our JSON files, refusing a `format` that a later release wrote."""
    with reading(path):
        content = json.loads(path.read_bytes())
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(path, "not written by cbr-yolo")
    if content["format"] > newest:
        raise InputError(path, "written by a newer release: upgrade cbr-yolo to open it")
    return content


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table. None is an empty cell, and text that a spreadsheet would run stays text."""

    def cells(row: Sequence[object]) -> list[object]:
        return [f"'{v}" if isinstance(v, str) and v.startswith(tuple("=+-@\t\r")) else v for v in row]

    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(cells(header))
        writer.writerows(map(cells, rows))
