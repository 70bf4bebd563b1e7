"""Write files so that they are never seen half written, and read versioned ones back."""

from __future__ import annotations

import csv
import itertools
import json
import math
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cbr_yolo.errors import InputError, reading

_FORMULA_STARTS = tuple("=+-@\t\r")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden file beside `path` to write to, which takes its place on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        draft.unlink(missing_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        # Windows will not replace a file that is open. No error should name our draft.
        hint = "; if it is open in Excel, close it and run again" * isinstance(error, PermissionError)
        raise OSError(error.errno, f"{error.strerror or error}{hint}", str(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def copy_file(source: Path, target: Path) -> None:
    """The copy appears whole, or not at all."""
    with replacing(target) as draft:
        shutil.copyfile(source, draft)


def _finite(content: Any) -> Any:
    if isinstance(content, dict):
        return {key: _finite(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_finite(value) for value in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content


def write_json(path: Path, content: Any) -> None:
    """Write readable JSON. Paths and dates become text, and NaN becomes null."""
    with replacing(path) as file:
        file.write_text(json.dumps(_finite(content), indent=2, default=str) + "\n", encoding="utf-8")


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
    with replacing(path) as draft:
        append_csv(draft, header, rows)


def append_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Add rows to a table, which is begun with its header if it is new."""
    with path.open("a", newline="", encoding="utf-8", errors="replace") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [
                f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
                for cell in row
            ]
            for row in itertools.chain([] if file.tell() else [header], rows)
        )
