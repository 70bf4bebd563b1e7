"""Lengths of time as users type them, and the clock time at which a recording began."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from PIL import ExifTags

from cbr_yolo.errors import InputError, reading
from cbr_yolo.media.photos import open_photo

STAMP = re.compile(r"(?<!\d)(20\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)[-_ T]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)(?!\d)")
_UNITS_S = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def parse_duration(text: str) -> float:
    """Seconds from `30`, `0.5s`, `5m` or `1h`."""
    parts = re.fullmatch(r"(\d*\.?\d+) ?(s|m|min|h|)", text.strip().lower())
    if parts is None or not float(parts[1]):
        raise InputError(text, "expected a length of time above zero, such as 30s, 5m or 1h")
    return float(parts[1]) * _UNITS_S[parts[2]]


def parse_zone(name: str | None) -> ZoneInfo | None:
    """A time zone by its IANA name. None stands for the machine's own."""
    with reading(f"--timezone {name}", ZoneInfoNotFoundError, what="expected a name such as Europe/Dublin"):
        return ZoneInfo(name) if name else None


def parse_start(text: str) -> datetime:
    """A moment in ISO 8601, with or without an offset."""
    with reading(f"--start {text}", what="expected a time such as 2026-03-01T06:30:00"):
        return datetime.fromisoformat(text)


def stamp_in(text: str) -> datetime | None:
    """The first date and time in a name such as `pen_ch3_20241001100001_20241001110001.mp4`."""
    parts = STAMP.search(text)
    try:
        return datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*parts.groups())) if parts else None
    except ValueError:  # fourteen digits that are no date
        return None


def photo_time(path: Path) -> datetime | None:
    """When a photo was taken, by its name or else its EXIF."""
    if stamp := stamp_in(path.name):
        return stamp
    with open_photo(path) as photo:
        return stamp_in(str(photo.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)))


def clock_text(start: datetime | None, time_s: float, zone: ZoneInfo | None) -> str | None:
    """ISO 8601 for `time_s` after `start`. A start with no offset is the farm's local time."""
    if start is None:
        return None
    # Added in UTC, because an hour on the wall is not an hour when the clocks change.
    return (
        (in_utc(start, zone) + timedelta(seconds=time_s)).astimezone(zone).isoformat(timespec="milliseconds")
    )


def in_utc(moment: datetime, zone: ZoneInfo | None) -> datetime:
    """A moment with no offset is the farm's local time."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
