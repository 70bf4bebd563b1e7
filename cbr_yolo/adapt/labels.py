"""Read what a person has marked: a table with a click on each cow, or a YOLO dataset of boxes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import polars as pl

from cbr_yolo.data.behaviors import BEHAVIORS, behavior_name
from cbr_yolo.data.boxes import centers, sizes
from cbr_yolo.data.labelled import photo_shape
from cbr_yolo.data.tables import Table, read_table
from cbr_yolo.data.yolo import find_dataset_yaml, read_boxes, read_dataset, read_lines
from cbr_yolo.errors import InputError
from cbr_yolo.media.files import PHOTO_SUFFIXES, find_files

HEADERS = {
    "file": ("file", "file name", "image", "photo", "frame", "path"),
    "x": ("x",),
    "y": ("y",),
    "behavior": ("behavior", "behaviour", "posture", "label", "class"),
}
UNKNOWN = {"", "unclear", "unknown", "unsure", "cow", "cows", "cattle", "animal"}
NOT_COWS = {"person", "people", "human", "dog", "cat", "bird"}
MOST_FRAMES, MOST_COWS_IN_A_FRAME, MOST_BEHAVIORS = 1000, 500, 20
MISTYPED, MISTYPED_OWN = 0.8, 0.9
"""A new behavior that is spelled this much like one of ours, or of the user's own, is a slip of the hand."""


@dataclass(frozen=True)
class MarkedFrame:
    """Every cow in a photo, in fractions of it. A behavior is None if unknown, and clicks have no `boxes`."""

    photo: Path
    points: np.ndarray
    behaviors: list[str | None]
    boxes: np.ndarray | None = None


def read_labels(path: Path) -> list[MarkedFrame]:
    """Whatever is wrong with them is refused here, before any work."""
    if not path.exists():
        raise InputError(path, "no such file or folder")
    is_dataset = path.is_dir() or find_dataset_yaml(path)
    return _read_boxes(path) if is_dataset else _read_clicks(path)


def own_behaviors(frames: Sequence[MarkedFrame], known: Sequence[str]) -> dict[str, int]:
    """Those that are not `known`, each with its number of cows."""
    counts = Counter(name for frame in frames for name in frame.behaviors if name and name not in known)
    return dict(sorted(counts.items()))


def _behavior(text: str | None) -> str | None:
    name = behavior_name(re.sub(r"[\s_]+", " ", text or "").strip().lower())
    return None if name.strip("?") in UNKNOWN else name


def _read_clicks(path: Path) -> list[MarkedFrame]:
    table = read_table(path, HEADERS, [["file"], ["x"], ["y"]])
    files, x, y = (
        table.text("file").str.replace_all("\\", "/", literal=True),
        table.numbers("x"),
        table.numbers("y"),
    )
    table.refuse(files.is_null(), "file", "is empty: name the frame in every row")
    table.refuse(x.is_null() & y.is_not_null(), "x", "is empty, and y is not")
    table.refuse(y.is_null() & x.is_not_null(), "y", "is empty, and x is not")
    clicked = x.is_not_null()
    if not clicked.any():
        raise InputError(path, f"no cow is clicked: x and y are empty from row {table.cells['row'][0]} on")
    if files.n_unique() > MOST_FRAMES:
        raise InputError(path, f"has over {MOST_FRAMES} frames, and a few dozen are enough")
    behaviors = pl.Series([_behavior(text) for text in table.text("behavior")], dtype=pl.String)
    table.refuse(~clicked & behaviors.is_not_null() & (behaviors != "empty"), "behavior", "has no x and y")
    behaviors = behaviors.set(~clicked, None)
    _check_spelling(table, behaviors)

    photos = {name: (path.parent / name).resolve() for name in files.unique(maintain_order=True)}
    missing = [name for name, photo in photos.items() if not photo.is_file()]
    table.refuse(
        files.is_in(missing),
        "file",
        f"is not there, starting from the table's folder {path.parent.resolve()}",
    )
    frames = []
    for photo in dict.fromkeys(photos.values()):
        rows = files.is_in([name for name, one in photos.items() if one == photo])
        try:
            (width, height), _ = photo_shape(photo)
        except InputError as error:
            table.refuse(rows, "file", error.cause)
        for role, values, most in (("x", x, width), ("y", y, height)):
            outside = rows & ~values.is_between(0, most)
            table.refuse(outside, role, f"is outside {photo.name}, which is {width} x {height} pixels")
        own = pl.DataFrame({"x": x, "y": y, "behavior": behaviors}).filter(rows & clicked)
        if len(own) > MOST_COWS_IN_A_FRAME:
            raise InputError(path, f"{photo.name} has over {MOST_COWS_IN_A_FRAME} clicks")
        # A row that was pasted again is one cow, and the later one corrects her behavior.
        own = own.unique(["x", "y"], keep="last", maintain_order=True)
        points = own.select("x", "y").to_numpy().reshape(-1, 2) / (width, height)
        frames.append(MarkedFrame(photo, points, own["behavior"].to_list()))
    if max(x.drop_nulls().to_numpy().max(), y.drop_nulls().to_numpy().max()) <= 1:
        table.refuse(clicked, "x", "looks like a fraction of the frame: give x and y in pixels")
    return frames


def _check_spelling(table: Table, behaviors: pl.Series) -> None:
    """`lyng` must not become a behavior of its own, whose cows would count as on their feet."""
    names = behaviors.drop_nulls().value_counts().sort("count", behaviors.name, descending=True).to_series()
    own: list[str] = []
    for name in names.filter(~names.is_in(BEHAVIORS)):
        if name.isdecimal():
            table.refuse(behaviors == name, "behavior", "is a number: write its name, such as lying")
        alike = get_close_matches(name, BEHAVIORS, 1, MISTYPED) + get_close_matches(
            name, own, 1, MISTYPED_OWN
        )
        if alike:
            table.refuse(behaviors == name, "behavior", f"is too like '{alike[0]}': correct it, or rename it")
        own.append(name)
        if len(own) > MOST_BEHAVIORS:
            table.refuse(behaviors == name, "behavior", f"is past the limit of {MOST_BEHAVIORS} behaviors")


def _read_boxes(path: Path) -> list[MarkedFrame]:
    """Every photo in the dataset counts as marked, and one with no label file as empty."""
    if find_dataset_yaml(path):
        dataset = read_dataset(path)
        names = dataset.names
        photos = list(dict.fromkeys(p for split in dataset.splits.values() for p in split))
    elif lists := [*path.glob("classes.txt"), *path.glob("*.names")]:
        names, photos = list(filter(None, read_lines(lists[0]))), find_files(path, PHOTO_SUFFIXES)
    else:
        raise InputError(
            path,
            "not a YOLO dataset: it has no data.yaml, classes.txt or obj.names. For clicks, name the table",
        )
    if len(photos) > MOST_FRAMES:
        raise InputError(path, f"has over {MOST_FRAMES} photos: use `yolo train` for a set this large")
    is_cow, frames = np.array([name.lower() not in NOT_COWS for name in names]), []
    for photo in photos:
        photo_shape(photo)  # a photo that cannot be opened is refused now
        boxes, classes = read_boxes(photo, len(names))
        kept = is_cow[classes] & (sizes(boxes).min(1) > 0)
        behaviors = [_behavior(names[index]) for index in classes[kept]]
        frames.append(MarkedFrame(photo, centers(boxes[kept]), behaviors, boxes[kept]))
    if not any(frame.behaviors for frame in frames):
        raise InputError(path, "has no photo with a box. Export the images with the labels, in YOLO format")
    return frames
