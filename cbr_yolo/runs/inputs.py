"""From what a user names to the files that a run reads."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from pathlib import Path

from cbr_yolo.errors import InputError
from cbr_yolo.media.files import PHOTO_SUFFIXES, VIDEO_SUFFIXES, find_files
from cbr_yolo.runs.folder import MANIFEST

PICTURE_FOLDERS = "annotated", "dataset", "contact-sheets", "crops", "explained", "to-click"
ANNOTATED, DATASET, SHEETS, CROPS, EXPLAINED, TO_CLICK = PICTURE_FOLDERS
"""Where runs write copies of their footage."""


def find_footage(
    inputs: str | Path | Iterable[str | Path],
    suffixes: Collection[str] = PHOTO_SUFFIXES | VIDEO_SUFFIXES,
    what: str = "",
) -> list[Path]:
    """The files named, and the videos and photos in the folders named, each once.

    Copies that a run wrote inside such a folder are left out, or their cows would count twice.
    """

    @functools.cache
    def holds_copies(folder: Path, top: Path) -> bool:
        ours = folder.name in PICTURE_FOLDERS and folder.with_name(MANIFEST).exists()
        return folder != top and (ours or holds_copies(folder.parent, top))

    found: list[Path] = []
    for path in map(Path, [inputs] if isinstance(inputs, str | Path) else inputs):
        files = [path]
        if path.is_dir():
            files = find_files(path, suffixes)
            files = [file for file in files if not holds_copies(file.parent, path) and not _is_table(file)]
            if not files:
                kinds = [
                    name for name, suffix in (("videos", ".mp4"), ("photos", ".jpg")) if suffix in suffixes
                ]
                raise InputError(path, f"the folder has no {what or ' or '.join(kinds)}")
        found += [file.parent.resolve() / file.name for file in files]
    if not found:
        raise InputError("INPUT", "name at least one video, photo or folder")
    return list(dict.fromkeys(found))


def _is_table(file: Path) -> bool:
    """Among depth frames saved as CSV, a list of scores is not one."""
    return file.name.lower() in ("scores.csv", "passes.csv")


def check_start(start: datetime | None, files: Sequence[Path]) -> dict[str, str] | None:
    """`--start` as a run's setting."""
    if start is not None and len(files) > 1:
        raise InputError("--start", f"is the time of one recording, and there are {len(files)} files")
    return {files[0].name: start.isoformat()} if start else None
