"""The YAML file that lists a farm's live cameras."""

from __future__ import annotations

import os
import re
import unicodedata
from dataclasses import dataclass, field, fields
from pathlib import Path

from cbr_yolo.errors import InputError
from cbr_yolo.runtime.load import DEFAULT, TAIL
from cbr_yolo.settings import read_yaml

BEHAVIOR, PASSES = "behavior", "passes"
USUAL_FPS = {BEHAVIOR: 1.0, PASSES: 5.0}


@dataclass(frozen=True)
class Camera:
    """docs/live.md explains each. Paths count from the YAML's folder."""

    name: str
    url: str = field(repr=False)
    task: str = BEHAVIOR
    fps: float = 0.0
    pen: str | None = None
    head_count: int | None = None
    zones: str | None = None
    weights: str = DEFAULT
    locator: str = TAIL
    scorer: str | None = None

    @property
    def every_s(self) -> float:
        """The time between analyzed frames."""
        return 1 / (self.fps or USUAL_FPS[self.task])


def read_cameras(path: Path) -> tuple[list[Camera], str | None]:
    """The cameras and the time zone. No message quotes a value, since any of them may be an address."""
    spec, known = read_yaml(path), [one.name for one in fields(Camera)]
    listed, cameras = spec.get("cameras"), dict[str, Camera]()
    if isinstance(listed, dict):
        listed = [
            {"name": name, **(entry if isinstance(entry, dict) else {"url": entry})}
            for name, entry in listed.items()
        ]
    if not listed or not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise InputError(path, "expected `cameras:`, and under it a `name` and a `url` for each")
    if spec.keys() - {"cameras", "timezone"}:
        raise InputError(path, "the only top-level keys are `cameras` and `timezone`")
    for number, entry in enumerate(listed, start=1):
        entry = {
            str(key).strip().lower(): unicodedata.normalize("NFC", str(value).strip())
            for key, value in entry.items()
            if value is not None
        }
        if entry.keys() - set(known) or not {"name", "url"} <= entry.keys():
            raise InputError(
                path, f"camera {number} needs a name and a url, and may have: {', '.join(known[2:])}"
            )
        entry |= {
            "task": entry.get("task", BEHAVIOR).lower(),
            "url": os.path.expandvars(entry["url"]) if "${" in entry["url"] else entry["url"],
        }
        faults = {
            "has a name that is taken, or that is not letters, digits, spaces, dots and dashes": entry["name"]
            in cameras
            or not re.fullmatch(r"\w[\w .-]*", entry["name"]),
            f"has a task other than {BEHAVIOR} or {PASSES}": entry["task"] not in USUAL_FPS,
            "names an environment variable that is not set": "${" in entry["url"],
            "needs a number for fps, and a whole one for head_count": not re.fullmatch(
                r"\d*\.?\d+", entry.get("fps", "1")
            )
            or not entry.get("head_count", "1").isdecimal(),
        }
        if any(faults.values()):
            raise InputError(path, f"camera {number} {next(cause for cause in faults if faults[cause])}")
        for key in {"zones", "weights", "locator", "scorer"} & entry.keys():
            entry[key] = str(path.parent / entry[key]) if (path.parent / entry[key]).exists() else entry[key]
        numbers = {"fps": float(entry.get("fps", 0)), "head_count": int(entry.get("head_count", 0)) or None}
        cameras[entry["name"]] = Camera(**{**entry, **numbers})
    return list(cameras.values()), spec.get("timezone")
