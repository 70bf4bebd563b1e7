"""Datasets in YOLO's layout: `images/`, a parallel `labels/`, and a YAML that names the splits."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbr_yolo.errors import InputError, reading
from cbr_yolo.media.files import PHOTO_SUFFIXES, find_files
from cbr_yolo.settings import read_yaml

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class YoloDataset:
    """Class names, and for each split the folders or lists that the YAML names, and their photos."""

    root: Path
    names: list[str]
    entries: dict[str, list[Path]]
    splits: dict[str, list[Path]]


def find_dataset_yaml(path: Path) -> Path | None:
    """Return `path` if it is a YAML file, or the dataset YAML directly inside that folder."""
    if path.is_file():
        return path if path.suffix.lower() in {".yaml", ".yml"} else None
    usual = [path / f"{stem}{suffix}" for stem in ("data", "dataset") for suffix in (".yaml", ".yml")]
    return next((file for file in usual if file.is_file()), None)


def read_dataset(path: Path) -> YoloDataset:
    """Read a dataset from its YAML, or from the folder that holds `data.yaml`."""
    file = find_dataset_yaml(path)
    if file is None:
        raise InputError(path, "not a YOLO dataset: no data.yaml found")
    spec = read_yaml(file)
    if not isinstance(spec.get("names"), list | dict):
        raise InputError(file, "not a YOLO dataset: it has no list of class `names`")
    names = spec["names"]
    if isinstance(names, dict):
        with reading(file, KeyError, what="class numbers must run from 0; missing"):
            names = [names[index] for index in range(len(names))]
    # `path` is often the author's own folder, which means nothing on this machine.
    root = file.parent / str(spec.get("path") or ".")
    root = (root if root.is_dir() else file.parent).resolve()
    entries = {
        split: [_locate(root, str(entry), file) for entry in (value if isinstance(value, list) else [value])]
        for split in SPLITS
        if (value := spec.get(split))
    }
    splits = {
        split: [photo for place in places for photo in _photos_at(place)] for split, places in entries.items()
    }
    return YoloDataset(root, [str(name) for name in names], entries, splits)


def _locate(root: Path, entry: str, file: Path) -> Path:
    # Roboflow writes `../train/images` for a folder that sits beside the YAML.
    for choice in (root / entry, root / entry.removeprefix("../")):
        if choice.exists():
            return Path(os.path.normpath(choice))
    raise InputError(file, f"the split at '{entry}' does not exist")


def _photos_at(place: Path) -> list[Path]:
    if place.is_dir():
        return find_files(place, PHOTO_SUFFIXES)
    return [Path(os.path.normpath(place.parent / line)) for line in read_lines(place) if line]


def read_lines(file: Path) -> list[str]:
    """A text file's lines, stripped."""
    with reading(file):
        return [line.strip() for line in file.read_text(encoding="utf-8-sig").splitlines()]


def label_path(photo: Path) -> Path:
    """Where YOLO keeps a photo's boxes: the last `images` in its path becomes `labels`."""
    parts = list(photo.parts)
    if "images" in parts[:-1]:
        parts[len(parts) - 2 - parts[-2::-1].index("images")] = "labels"
    return Path(*parts).with_suffix(".txt")


def read_boxes(photo: Path, class_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a photo's boxes as fractions of its size (x1, y1, x2, y2), and their classes.

    A photo with no label file is background. A polygon counts as its bounding box.
    """
    file = label_path(photo)
    boxes, classes = [], []
    for number, line in enumerate(read_lines(file) if file.is_file() else [], start=1):
        if not line:
            continue
        with reading(file, what=f"line {number}"):
            class_id, *values = map(float, line.split())
            if class_id not in range(class_count):
                raise ValueError(f"class {class_id:g} is not among the {class_count} names")
            if len(values) < 4 or len(values) % 2 or not all(-0.01 <= v <= 1.01 for v in values):
                raise ValueError("expected a class, then a box or polygon in fractions from 0 to 1")
        points = np.reshape(values, (-1, 2))
        if len(points) == 2:
            points = np.array([points[0] - points[1] / 2, points[0] + points[1] / 2])
        boxes.append([*points.min(0), *points.max(0)])
        classes.append(int(class_id))
    return np.array(boxes, np.float32).reshape(-1, 4).clip(0, 1), np.array(classes, int)


def write_boxes(photo: Path, boxes: np.ndarray, classes: Sequence[int] | np.ndarray) -> None:
    """Write a photo's label file from boxes in fractions (x1, y1, x2, y2)."""
    file = label_path(photo)
    file.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        f"{class_id} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
        for (x1, y1, x2, y2), class_id in zip(boxes, classes, strict=True)
    ]
    file.write_text("".join(lines), encoding="utf-8")
