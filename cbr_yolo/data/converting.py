"""`cbr-yolo dataset split`, `convert` and `frames` as functions. They copy, and never change their input."""

from __future__ import annotations

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import numpy as np
import yaml

from cbr_yolo.data.boxes import areas, sizes
from cbr_yolo.data.checking import check_dataset
from cbr_yolo.data.labelled import LabelledSet, photo_shape
from cbr_yolo.data.yolo import SPLITS, write_boxes
from cbr_yolo.errors import InputError
from cbr_yolo.media.files import short_names
from cbr_yolo.media.photos import read_photo, write_photo
from cbr_yolo.media.video import Video
from cbr_yolo.progress import Progress, silent

Format = Literal["yolo", "voc", "coco"]
SHARES = (0.8, 0.1, 0.1)


def _check_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(out, "is not an empty folder: choose another --out")


def split_dataset(
    data: str | Path, out: str | Path, *, to: Format = "yolo", seed: int = 0, progress: Progress = silent
) -> list[InputError]:
    """Make new splits of about `SHARES`, each scene whole on one side. Returns what was left out."""
    _check_empty(Path(out))
    checked = check_dataset(data, progress)
    counts = np.bincount(checked.groups)
    if len(counts) < len(SPLITS):
        raise InputError(data, f"its photos show only {len(counts)} scenes, which is too few to split")
    order, filled, homes = np.random.default_rng(seed).permutation(len(counts)), np.zeros(len(SPLITS)), {}
    for place, group in enumerate(order[np.argsort(-counts[order], kind="stable")].tolist()):
        # The first three seed the splits, and each later one goes where it is most lacking.
        homes[group] = place if place < len(SPLITS) else int(np.argmin(filled / SHARES))
        filled[homes[group]] += counts[group]
    items = [
        replace(item, split=SPLITS[homes[g]])
        for item, g in zip(checked.dataset.items, checked.groups.tolist(), strict=True)
    ]
    write_dataset(replace(checked.dataset, items=items), Path(out), to, progress)
    return checked.dataset.faults


def convert_dataset(
    data: str | Path, out: str | Path, *, to: Format = "yolo", progress: Progress = silent
) -> list[InputError]:
    """Write the same photos, boxes and splits in another format. Returns what was left out."""
    _check_empty(Path(out))
    dataset = check_dataset(data, progress).dataset
    write_dataset(dataset, Path(out), to, progress)
    return dataset.faults


def write_dataset(dataset: LabelledSet, out: Path, to: Format, progress: Progress = silent) -> None:
    """A photo that EXIF turns is saved upright, so that every tool sees its boxes in the right place."""
    taken = Counter[str]()
    coco = defaultdict[str, dict[str, list[Any]]](lambda: {"images": [], "annotations": []})
    for done, item in enumerate(dataset.items):
        progress("Writing the dataset", done, len(dataset.items))
        split, (size, turn), stem = item.split or "train", photo_shape(item.photo), item.photo.stem
        taken[stem.lower()] += 1
        stem += f"~{taken[stem.lower()]}" * (taken[stem.lower()] > 1)
        as_it_is = not any(turn) and item.photo.suffix.lower() in (".jpg", ".jpeg", ".png")
        photo = out / "images" / split / (stem + (item.photo.suffix.lower() if as_it_is else ".jpg"))
        photo.parent.mkdir(parents=True, exist_ok=True)
        if as_it_is:
            shutil.copyfile(item.photo, photo)
        else:
            write_photo(photo, read_photo(item.photo))
        boxes, entry = (item.boxes * np.tile(size, 2)).round(2), coco[split]
        entry["images"].append(
            {"id": done, "file_name": f"images/{split}/{photo.name}", "width": size[0], "height": size[1]}
        )
        for box, class_id in zip(boxes, dataset.class_ids(item).tolist(), strict=True):
            thing = {
                "id": len(entry["annotations"]) + 1,
                "image_id": done,
                "category_id": class_id + 1,
                "iscrowd": 0,
            }
            entry["annotations"].append(
                thing | {"bbox": np.r_[box[:2], sizes(box)].round(2).tolist(), "area": float(areas(box))}
            )
        if to == "yolo":
            write_boxes(photo, item.boxes, dataset.class_ids(item))
        elif to == "voc":
            _write_voc(photo, size, boxes, item.names)
    if to == "yolo" and coco:
        spec = {**{split: f"images/{split}" for split in coco}, "names": dataset.names}
        (out / "data.yaml").write_text(
            yaml.safe_dump(spec, sort_keys=False, allow_unicode=True), encoding="utf-8"
        )
    for split, entry in coco.items() if to == "coco" else []:
        kinds = [{"id": number, "name": name} for number, name in enumerate(dataset.names, start=1)]
        (out / f"instances_{split}.json").write_text(json.dumps({**entry, "categories": kinds}))


def _write_voc(photo: Path, size: tuple[int, int], boxes: np.ndarray, names: Sequence[str]) -> None:
    def add(parent: ElementTree.Element, tag: str, **fields: object) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag)
        for name, value in fields.items():
            ElementTree.SubElement(element, name).text = str(value)
        return element

    root = ElementTree.Element("annotation")
    ElementTree.SubElement(root, "filename").text = photo.name
    add(root, "size", width=size[0], height=size[1], depth=3)
    for (x1, y1, x2, y2), name in zip(boxes.round().astype(int), names, strict=True):
        add(add(root, "object", name=name, difficult=0), "bndbox", xmin=x1, ymin=y1, xmax=x2, ymax=y2)
    ElementTree.ElementTree(root).write(photo.with_suffix(".xml"), encoding="utf-8")


def extract_frames(
    videos: Iterable[Path], out: str | Path, every_s: float = 10.0, progress: Progress = silent
) -> list[InputError]:
    """Save frames to label, named so that `split` keeps each video on one side.

    Returns the videos that failed.
    """
    _check_empty(Path(out))
    names, skipped = short_names(list(videos)), []
    for done, (path, name) in enumerate(names.items()):
        try:
            for shot in Video(path).shots(every_s):
                progress("Saving frames", done, len(names))
                stem = name.replace("/", "-").replace(".", "_")
                write_photo(
                    Path(out) / f"{stem}_frame_{round(shot.time_s * 1000):09}.jpg",
                    shot.pixels(max(shot.size)),
                )
        except InputError as error:
            skipped.append(error)
    return skipped
