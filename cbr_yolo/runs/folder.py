"""A command's output folder. The same settings resume or extend it, and others are refused."""

from __future__ import annotations

import errno
import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cbr_yolo.errors import InputError, reading
from cbr_yolo.runs.files import read_versioned, write_json

FORMAT = 1
MANIFEST = "run.json"
STORE = "results.sqlite"


def fingerprint(path: Path) -> str:
    """Identify a file by its size and its two ends, which is quick even for a day of video."""
    with reading(path), path.open("rb") as file:
        size = path.stat().st_size
        digest = hashlib.sha256(file.read(1 << 18))
        file.seek(max(file.tell(), size - (1 << 18)))
        digest.update(file.read())
    return f"{size}-{digest.hexdigest()[:24]}"


def earlier_run(path: Path) -> dict[str, Any]:
    """The `run.json` in a folder, or nothing."""
    return read_versioned(path / MANIFEST, FORMAT) if (path / MANIFEST).exists() else {}


class RunFolder:
    """Holds `run.json`, and one stored result for each input file that is finished."""

    def __init__(
        self,
        path: Path,
        command: str,
        settings: dict[str, Any],
        outputs: Iterable[str],
        replaced: Sequence[str] = (),
        **facts: Any,
    ) -> None:
        """Check that the folder is ours to write. Nothing is created until there is something to keep.

        `facts` are recorded beside the settings, and need not match an earlier run's. Nor need a setting that
        was one of the hashes in `replaced`: a retrained model carries on the runs of the one before it.
        """
        self.path = path
        self._header = {
            "format": FORMAT,
            "command": command,
            "versions": {name: version(name) for name in ("cbr-yolo", "openvino", "av")},
            "settings": json.loads(json.dumps(settings, default=str)),
            **facts,
        }
        self.earlier = earlier_run(path)
        if path.exists() and not path.is_dir():
            raise InputError(path, "--out must be a folder, and this is a file")
        if self.earlier:
            old, new = (
                {"command": run.get("command"), **run.get("settings", {})}
                for run in (self.earlier, self._header)
            )
            if changed := [key for key in new if old.get(key) not in (new[key], *replaced)]:
                raise InputError(
                    path, f"holds an earlier run with a different {changed[0]}: choose another --out"
                )
        elif taken := [name for name in (*outputs, STORE) if (path / name).exists()]:
            raise InputError(
                path, f"already has a {taken[0]} that this run did not write: choose another --out"
            )

    def begin(self) -> None:
        """Claim the folder, so that an interrupted run can be resumed."""
        if not (self.path / MANIFEST).exists():
            write_json(self.path / MANIFEST, {**self._header, "complete": False})

    def finish(self, skipped: Iterable[InputError], **facts: Any) -> None:
        """Record the outcome, and what was skipped and why."""
        facts["skipped"] = [{"file": error.subject, "cause": error.cause} for error in skipped]
        write_json(self.path / MANIFEST, {**self._header, "complete": True, **facts})

    @contextmanager
    def _store(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path / STORE)) as store, store:
                store.execute(
                    "CREATE TABLE IF NOT EXISTS results (path TEXT PRIMARY "
                    "KEY, fingerprint TEXT, result BLOB)"
                )
                store.execute(
                    "CREATE TABLE IF NOT EXISTS parts (fingerprint TEXT, number INT, "
                    "part BLOB, PRIMARY KEY (fingerprint, number))"
                )
                yield store
        except sqlite3.Error as error:  # no input's fault, so it ends the run
            code = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
            raise OSError(code, f"cannot be used: {error}", str(self.path / STORE)) from error

    def stored_parts(self, mark: str) -> list[bytes]:
        """What is done of the unfinished file with that fingerprint."""
        if not (self.path / STORE).exists():
            return []
        with self._store() as store:
            return [
                part
                for (part,) in store.execute(
                    "SELECT part FROM parts WHERE fingerprint = ? ORDER BY number", [mark]
                )
            ]

    def keep_parts(self, mark: str, first: int, parts: Iterable[bytes]) -> None:
        """Store more of an unfinished file."""
        self.begin()
        with self._store() as store:
            store.executemany(
                "REPLACE INTO parts VALUES (?, ?, ?)", [(mark, *row) for row in enumerate(parts, first)]
            )

    def stored_paths(self) -> set[Path]:
        """The finished inputs."""
        if not (self.path / STORE).exists():
            return set()
        with self._store() as store:
            return {Path(path) for (path,) in store.execute("SELECT path FROM results")}

    def stored(self) -> dict[Path, tuple[str, bytes]]:
        """Each finished input's fingerprint and result."""
        if not (self.path / STORE).exists():
            return {}
        with self._store() as store:
            return {
                Path(path): (mark, result) for path, mark, result in store.execute("SELECT * FROM results")
            }

    def keep(self, results: dict[Path, tuple[str, bytes]], dropping: Iterable[Path] = ()) -> None:
        """Store results and forget others, in one transaction."""
        self.begin()
        with self._store() as store:
            store.executemany(
                "DELETE FROM parts WHERE fingerprint = ?", [row[:1] for row in results.values()]
            )
            store.executemany("DELETE FROM results WHERE path = ?", [(str(path),) for path in dropping])
            store.executemany(
                "REPLACE INTO results VALUES (?, ?, ?)", [(str(path), *row) for path, row in results.items()]
            )
