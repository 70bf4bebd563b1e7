"""Do one job per input file, once: results are kept as they come, and a bad file stops nothing."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from cbr_yolo.errors import InputError
from cbr_yolo.media.files import natural_order
from cbr_yolo.runs.folder import RunFolder, fingerprint

KEEP_EVERY_S = 2.0


def run_batch(
    folder: RunFolder, files: Sequence[Path], job: Callable[[Path], bytes]
) -> tuple[dict[Path, bytes], dict[Path, InputError]]:
    """Return every result that the folder now holds, earlier runs' too, and each failure."""
    stored = folder.stored()
    # A file that has moved keeps its result, and must not be counted under both names.
    moved = {mark: path for path, (mark, _) in stored.items() if not path.exists()}
    fresh: dict[Path, tuple[str, bytes]] = {}
    dropped: list[Path] = []
    failures = {}
    kept_at = time.monotonic()
    try:
        for path in files:
            try:
                mark = fingerprint(path)
                if path in stored and stored[path][0] == mark:
                    continue
                if mark in moved:
                    dropped.append(moved.pop(mark))
                    result = stored.pop(dropped[-1])[1]
                else:
                    result = job(path)
                stored[path] = fresh[path] = mark, result
            except InputError as error:
                failures[path] = error
            if fresh and time.monotonic() - kept_at > KEEP_EVERY_S:
                folder.keep(fresh, dropped)
                fresh, dropped, kept_at = {}, [], time.monotonic()
    finally:
        if fresh:
            folder.keep(fresh, dropped)
    return {path: stored[path][1] for path in sorted(stored, key=natural_order)}, failures
