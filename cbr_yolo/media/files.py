"""Find the recordings and photos among a user's files."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif"})
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"}
    | {".dav", ".wmv", ".asf", ".flv", ".3gp"}
)


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List a folder's files at any depth, `2.jpg` before `10.jpg`, without hidden ones."""
    found = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.as_posix()))
