"""Read a dataset of boxes: YOLO, Pascal VOC (LabelImg), CVAT's XML or COCO."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from cbr_yolo.data.labelled import SPLIT_NAMES, Labelled, LabelledSet, as_fractions, split_in
from cbr_yolo.data.yolo import find_dataset_yaml, read_boxes, read_dataset, read_lines
from cbr_yolo.errors import InputError, reading
from cbr_yolo.media.files import PHOTO_SUFFIXES, find_files

MOST_LABEL_BYTES = 500_000_000
FindPhoto = Callable[[str, Path], Path]


def read_labelled(path: Path) -> LabelledSet | None:
    """The dataset in a folder, YAML, XML or JSON file. None if it holds no boxes in any of these forms."""
    found = LabelledSet()
    if find_dataset_yaml(path):
        dataset = read_dataset(path)
        _add_yolo(
            found, dataset.names, [(p, split) for split, photos in dataset.splits.items() for p in photos]
        )
        return found
    if not path.exists():
        raise InputError(path, "no such file or folder")
    root = path if path.is_dir() else path.parent.parent if path.parent.name == "annotations" else path.parent
    files, photos = find_files(path) if path.is_dir() else [path], find_files(root, PHOTO_SUFFIXES)
    find = _photo_finder(photos)
    for file in files:
        if reader := {".xml": _add_xml, ".json": _add_coco}.get(file.suffix.lower()):
            with _noting_faults(found, file):
                if file.stat().st_size > MOST_LABEL_BYTES:
                    raise ValueError(f"a label file may hold at most {MOST_LABEL_BYTES // 10**6} MB")
                reader(found, file, root, find)
    if found.items or found.faults:
        named = {name for item in found.items for name in item.names}
        found.names += sorted(named - set(found.names))
    elif lists := [file for file in files if file.name in ("classes.txt", "obj.names")]:  # LabelImg, CVAT
        names = [line for line in read_lines(lists[0]) if line]
        _add_yolo(found, names, [(photo, split_in(photo, root)) for photo in photos])
    return found if found.items or found.faults else None


@contextmanager
def _noting_faults(found: LabelledSet, subject: Path) -> Iterator[None]:
    try:
        with reading(
            subject, ElementTree.ParseError, LookupError, TypeError, RecursionError, what="is not valid"
        ):
            yield
    except InputError as error:
        found.faults.append(error)


def _photo_finder(photos: list[Path]) -> FindPhoto:
    by_stem = defaultdict(list)
    for photo in photos:
        by_stem[photo.stem].append(photo)

    def find(name: str, labels: Path) -> Path:
        """Of the photos with that name, the one whose path has most in common with it and its label's."""
        wanted = Path(name.replace("\\", "/"))
        if wanted.stem not in by_stem:
            raise InputError(labels, f"its photo {wanted.name} is missing")
        hints = {*wanted.parts, *labels.parts, labels.stem.rpartition("_")[2]}
        return max(by_stem[wanted.stem], key=lambda photo: len(hints & set(photo.parts)))

    return find


def _add_yolo(found: LabelledSet, names: list[str], photos: list[tuple[Path, str | None]]) -> None:
    found.names = names
    for photo, split in photos:
        with _noting_faults(found, photo):
            photo.stat()
            boxes, classes = read_boxes(photo, len(names))
            found.items.append(Labelled(photo, boxes, [names[index] for index in classes], split))


def _add_xml(found: LabelledSet, file: Path, root: Path, find: FindPhoto) -> None:
    tree = ElementTree.parse(file).getroot()
    if tree.tag == "annotation":
        photo, things = find(file.name, file), tree.findall("object")
        boxes = [
            [float(t.findtext(f"bndbox/{key}", "")) for key in ("xmin", "ymin", "xmax", "ymax")]
            for t in things
        ]
        width, height = (float(tree.findtext(f"size/{key}") or 0) for key in ("width", "height"))
        names = [thing.findtext("name", "").strip() for thing in things]
        found.items.append(
            Labelled(photo, as_fractions(photo, boxes, (width, height)), names, split_in(file, root))
        )
    for image in tree.findall("image"):  # CVAT
        with _noting_faults(found, file):
            photo, things = find(image.attrib["name"], file), image.findall("box") + image.findall("polygon")
            size = float(image.attrib["width"]), float(image.attrib["height"])
            boxes_found = as_fractions(photo, [_cvat_box(thing.attrib) for thing in things], size)
            split = SPLIT_NAMES.get(image.get("subset", "").lower())
            found.items.append(
                Labelled(photo, boxes_found, [thing.attrib["label"] for thing in things], split)
            )


def _cvat_box(shape: dict[str, str]) -> list[float]:
    if "points" not in shape:
        return [float(shape[key]) for key in ("xtl", "ytl", "xbr", "ybr")]
    points = np.array([point.split(",") for point in shape["points"].split(";")], float)
    return [*points.min(0), *points.max(0)]


def _add_coco(found: LabelledSet, file: Path, root: Path, find: FindPhoto) -> None:
    content = json.loads(file.read_bytes())
    if not isinstance(content, dict) or not {"images", "annotations", "categories"} <= content.keys():
        return
    names, things = {kind["id"]: kind["name"] for kind in content["categories"]}, defaultdict(list)
    for thing in content["annotations"]:
        things[thing["image_id"]].append(thing)
    # Roboflow adds a parent category that has no boxes.
    parents = {
        kind.get("supercategory")
        for kind in content["categories"]
        if kind.get("supercategory") != kind["name"]
    }
    used = {thing["category_id"] for thing in content["annotations"]}
    found.names += [
        n for key, n in names.items() if n not in found.names and (key in used or n not in parents)
    ]
    split = split_in(file, root) or SPLIT_NAMES.get(file.stem.rpartition("_")[2].rstrip("0123456789").lower())
    for image in content["images"]:
        with _noting_faults(found, file):
            photo, mine = find(image["file_name"], file), things[image["id"]]
            boxes = [
                [x, y, x + width, y + height] for x, y, width, height in (thing["bbox"] for thing in mine)
            ]
            fractions = as_fractions(photo, boxes, (image.get("width", 0), image.get("height", 0)))
            found.items.append(
                Labelled(photo, fractions, [names[thing["category_id"]] for thing in mine], split)
            )
