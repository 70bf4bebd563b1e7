"""From what a user names to the files that a run reads."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from pathlib import Path

from cbr_yolo.errors import InputError
from cbr_yolo.media.files import PHOTO_SUFFIXES, VIDEO_SUFFIXES, find_files
from cbr_yolo.runs.folder import MANIFEST

ANNOTATED, DATASET, SHEETS = PICTURE_FOLDERS = "annotated", "dataset", "contact-sheets"
"""Where runs write copies of their footage."""


def find_footage(inputs: str | Path | Iterable[str | Path]) -> list[Path]:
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
            files = find_files(path, PHOTO_SUFFIXES | VIDEO_SUFFIXES)
            files = [file for file in files if not holds_copies(file.parent, path)]
            if not files:
                raise InputError(path, "the folder has no videos or photos")
        found += [file.parent.resolve() / file.name for file in files]
    if not found:
        raise InputError("INPUT", "name at least one video, photo or folder")
    return list(dict.fromkeys(found))
