"""Which camera a recorder's file came from, and when it began, by its path."""

from __future__ import annotations

import re
from datetime import datetime
from pathlib import Path

from cbr_yolo.media.clock import STAMP, stamp_in

_DAY = re.compile(r"20\d\d[-_.]?\d\d[-_.]?\d\d")
_LEADING_TIME = re.compile(r"\d\d\.\d\d\.\d\d")


def named_start(path: Path) -> datetime | None:
    """From the name, or as Dahua's `.dav` files have it: the time in the name, and the date in a folder."""
    days, time = [part for part in path.parts[:-1] if _DAY.fullmatch(part)], _LEADING_TIME.match(path.name)
    return stamp_in(path.name) or (stamp_in(f"{days[-1]} {time[0]}") if days and time else None)


def camera_of(path: Path) -> Path:
    """The path without its dates and times. All of one camera's files give the same."""
    folders = [part for part in path.parts[:-1] if not _DAY.fullmatch(part)]
    if not stamp_in(path.name) and named_start(path):
        return Path(*folders[: len(folders) - (folders[-1] == path.name[:2])])
    name = re.sub(STAMP.pattern + r"(?:[._-]\d{3}$)?", "", path.stem)
    return Path(*folders, re.sub(r"^[\W_]+|[\W_]+$", "", name))


def camera_or_folder(path: Path) -> Path:
    """A file with no time in its path is known only by its folder."""
    return camera_of(path) if named_start(path) else path.parent
