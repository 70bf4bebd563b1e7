"""Do one job per input file, once: results are kept as they come, and a bad file stops nothing."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cbr_yolo.errors import InputError
from cbr_yolo.media.files import natural_order
from cbr_yolo.runs.cluster import run_tasks
from cbr_yolo.runs.folder import RunFolder, fingerprint

KEEP_EVERY_S = 1.0


class Parts:
    """What a long job has done of its file so far. Without a folder, as on a cluster, nothing is kept."""

    def __init__(self, folder: RunFolder | None = None, mark: str = "") -> None:
        self._folder, self._mark = folder, mark
        self.done = folder.stored_parts(mark) if folder else []
        self._kept, self._kept_at = len(self.done), time.monotonic()

    def add(self, part: bytes) -> None:
        """After a restart, the job finds the parts that were added in `done`."""
        self.done.append(part)
        if self._folder and time.monotonic() - self._kept_at > KEEP_EVERY_S:
            self._folder.keep_parts(self._mark, self._kept, self.done[self._kept :])
            self._kept, self._kept_at = len(self.done), time.monotonic()


Job = Callable[[Path, Callable[[], Parts]], bytes]


def run_batch(
    folder: RunFolder,
    files: Sequence[Path],
    job: Job,
    scheduler: str | None = None,
    on_file: Callable[[int], None] = lambda finished: None,
) -> tuple[dict[Path, bytes], list[InputError]]:
    """Return every result that the folder now holds, earlier runs' too, and each failure.

    If no file can be used, that is an error. For a `scheduler`, `job` must pickle.
    """
    stored = folder.stored()
    # A file that has moved keeps its result, and must not be counted under both names.
    moved = {mark: path for path, (mark, _) in stored.items() if not path.exists()}
    fresh: dict[Path, tuple[str, bytes]] = {}
    dropped: list[Path] = []
    failures, marks = [], {}
    for path in files:
        try:
            mark = fingerprint(path)
        except InputError as error:
            failures.append(error)
            continue
        if mark in moved and path not in stored:
            dropped.append(moved.pop(mark))
            stored[path] = fresh[path] = stored.pop(dropped[-1])
        elif stored.get(path, [None])[0] != mark:
            marks[path] = mark

    def tasks() -> Iterator[Callable[[], tuple[Path, bytes | InputError]]]:
        for path, mark in marks.items():
            yield functools.partial(
                _attempt, job, path, Parts if scheduler else functools.partial(Parts, folder, mark)
            )

    kept_at = time.monotonic()
    try:
        for finished, (path, result) in enumerate(run_tasks(tasks(), scheduler), len(files) - len(marks) + 1):
            if isinstance(result, InputError):
                failures.append(result)
            else:
                stored[path] = fresh[path] = marks[path], result
            on_file(finished)
            if fresh and time.monotonic() - kept_at > KEEP_EVERY_S:
                folder.keep(fresh, dropped)
                fresh, dropped, kept_at = {}, [], time.monotonic()
    finally:
        if fresh:
            folder.keep(fresh, dropped)
    failures.sort(key=lambda error: natural_order(Path(error.subject)))
    if len(failures) == len(files):
        others = f" (and none of the other {len(files) - 1} files could be used)" if len(files) > 1 else ""
        raise InputError(failures[0].subject, failures[0].cause + others)
    return {path: stored[path][1] for path in sorted(stored, key=natural_order)}, failures


def _attempt(job: Job, path: Path, parts: Callable[[], Parts]) -> tuple[Path, bytes | InputError]:
    try:
        return path, job(path, parts)
    except InputError as error:
        return path, error
