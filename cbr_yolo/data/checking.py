"""`cbr-yolo dataset check` as a function: find what would waste a training run or flatter its result."""

from __future__ import annotations

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbr_yolo.cores import core_count
from cbr_yolo.data.behaviors import behavior_name
from cbr_yolo.data.boxes import areas
from cbr_yolo.data.formats import read_labelled
from cbr_yolo.data.labelled import Labelled, LabelledSet
from cbr_yolo.data.leaks import HASH_BITS, look_hash, same_scenes, scene_groups
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import read_reduced
from cbr_yolo.progress import Progress, silent


@dataclass(frozen=True)
class Checked:
    """`dataset` has the photos that can be used, and `groups` says which of them show one scene."""

    dataset: LabelledSet
    groups: np.ndarray
    empty_classes: list[InputError]
    leaks: list[InputError]

    @property
    def faults(self) -> list[InputError]:
        """Everything that is wrong."""
        return [*self.dataset.faults, *self.empty_classes, *self.leaks]

    @property
    def counts(self) -> dict[str, Counter[str]]:
        """Boxes by split and class, and under "" the photos."""
        counts: dict[str, Counter[str]] = {}
        for item in self.dataset.items:
            counts.setdefault(item.split or "all", Counter()).update(["", *item.names])
        return counts


def check_dataset(data: str | Path, progress: Progress = silent) -> Checked:
    """Read every photo and label. A behavior's other spellings, such as `Lying down`, become ours."""
    found = read_labelled(Path(data))
    if found is None:
        raise InputError(
            data, "not a dataset: expected YOLO's data.yaml, Pascal VOC or CVAT XML, or COCO JSON"
        )

    def look(item: Labelled) -> np.ndarray | InputError:
        try:
            if (areas(item.boxes) <= 0).any():
                raise InputError(item.photo, "one of its boxes has no area")
            return look_hash(read_reduced(item.photo, 64)[0])
        except InputError as error:
            return error

    dataset, hashes = LabelledSet(list(dict.fromkeys(map(behavior_name, found.names))), [], found.faults), []
    with ThreadPoolExecutor(core_count()) as pool:
        for done, (item, seen) in enumerate(zip(found.items, pool.map(look, found.items), strict=True)):
            progress("Checking the dataset", done, len(found.items))
            if isinstance(seen, InputError):
                dataset.faults.append(seen)
            else:
                dataset.items.append(replace(item, names=[behavior_name(name) for name in item.names]))
                hashes.append(seen)
    items = dataset.items
    pairs = same_scenes([item.photo for item in items], np.array(hashes, bool).reshape(-1, HASH_BITS))
    leaks = {
        b: InputError(
            items[b].photo,
            f"is in {items[b].split}, and {items[a].photo.name} is in {items[a].split}: they are {why}",
        )
        for a, b, why in pairs[::-1]
        if items[a].split != items[b].split
    }
    taught = {name for item in items if item.split in (None, "train") for name in item.names}
    empty = [
        InputError(data, f"the class '{name}' has no box to train on")
        for name in dataset.names
        if name not in taught
    ]
    return Checked(dataset, scene_groups(len(items), pairs), empty, [leaks[index] for index in sorted(leaks)])
