"""Find the recordings and photos among a user's files."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from cbr_yolo.errors import InputError

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif"})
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


def find_footage(inputs: str | Path | Iterable[str | Path], leaving_out: Path | None = None) -> list[Path]:
    """The files named and the videos and photos in the folders named, each once.

    `leaving_out` is the output folder, so that a run never reads its own pictures.
    """
    found: list[Path] = []
    for path in map(Path, [inputs] if isinstance(inputs, str | Path) else inputs):
        files = [path]
        if path.is_dir():
            files = find_files(path, PHOTO_SUFFIXES | VIDEO_SUFFIXES)
            if leaving_out is not None and not path.resolve().is_relative_to(ours := leaving_out.resolve()):
                files = [file for file in files if not file.resolve().is_relative_to(ours)]
            if not files:
                raise InputError(path, "the folder has no videos or photos")
        found += [file.parent.resolve() / file.name for file in files]
    if not found:
        raise InputError("INPUT", "name at least one video, photo or folder")
    return list(dict.fromkeys(found))


def short_names(paths: Collection[Path]) -> dict[Path, str]:
    """Name files from the deepest folder that holds them all, so that equal names stay apart."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    return {path: Path(*path.parts[shared:]).as_posix() for path in paths}
