"""Find the recordings and photos among a user's files."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection
from pathlib import Path

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"}
    | {".dav", ".wmv", ".asf", ".flv", ".3gp"}
)


def find_files(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """List a folder's files at any depth, in order, without hidden ones."""
    found = [
        path
        for path in folder.rglob("*")
        if (suffixes is None or path.suffix.lower() in suffixes)
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return sorted(found, key=natural_order)


def natural_order(path: Path) -> str:
    """A sort key that puts `2.jpg` before `10.jpg`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix())


def is_photo(path: Path) -> bool:
    """Whether to read a file as a photo. Any other file that a user names is tried as video."""
    return path.suffix.lower() in PHOTO_SUFFIXES


def shared_folders(paths: Collection[Path]) -> list[str]:
    """The leading parts that all have in common: none, for files on two drives."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    return [names[0] for names in itertools.takewhile(lambda names: len(set(names)) == 1, levels)]


def short_names(paths: Collection[Path]) -> dict[Path, str]:
    """Name files from the deepest folder that holds them all, so that equal names stay apart."""
    shared = len(shared_folders(paths))
    return {path: Path(*path.parts[shared:]).as_posix() for path in paths}
