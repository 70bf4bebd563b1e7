"""Write the labelled frames for a person to correct: a YOLO dataset and contact sheets."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml
from scipy.spatial.distance import cdist

from cbr_yolo.adapt.frames import Frame, outline
from cbr_yolo.adapt.labelling import Labelled
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.yolo import write_boxes
from cbr_yolo.media.photos import fit_to, write_photo
from cbr_yolo.report.drawing import class_colors, draw_boxes

COLUMNS, ROWS, TILE_PX = 3, 4, 560
DISTINCT = 0.3
"""Frames whose outlines differ by this much, in deviations, have nothing to say about each other."""


def review_order(frames: Sequence[Frame], doubts: Sequence[float]) -> list[int]:
    """Least certain first. A frame just like one before it waits, since correcting that one mends both."""
    looks = np.stack([outline(frame.image).ravel() for frame in frames])
    novelty = (cdist(looks, looks, "cityblock") / looks.shape[1] / DISTINCT).clip(0.05, 1)
    order: list[int] = []
    for _ in frames:
        worth = np.array(doubts) * novelty[:, order].min(1, initial=1)
        worth[order] = -1
        order.append(int(worth.argmax()))
    return order


def write_review(dataset: Path, sheets: Path, labelled: Labelled) -> None:
    """File names start with a rank, so that any tool shows the least certain frames first."""
    draft = dataset.with_name(f".{dataset.name}")
    shutil.rmtree(draft, ignore_errors=True)
    colors, tiles = list(class_colors(BEHAVIORS).values()), []
    for rank, index in enumerate(review_order(labelled.frames, labelled.doubts), start=1):
        frame, cows = labelled.frames[index], labelled.cows[index]
        photo = draft / "images" / "train" / f"{rank:03}_{frame.name}.jpg"
        write_photo(photo, frame.image)
        write_boxes(photo, cows.boxes, cows.classes)
        tile = fit_to(frame.image, TILE_PX).copy()
        draw_boxes(tile, cows.boxes, [BEHAVIORS[c] for c in cows.classes], [colors[c] for c in cows.classes])
        draw_boxes(tile, np.array([[0, 1, 0, 1]]), [f"{rank:03}"], ["#ffffff"])
        tiles.append(tile)
    spec = {"train": "images/train", "val": "images/train", "names": dict(enumerate(BEHAVIORS))}
    note = "# Model-labelled. `val` repeats `train` only because the format needs one: it measures nothing.\n"
    (draft / "data.yaml").write_text(note + yaml.safe_dump(spec, sort_keys=False), encoding="utf-8")
    (draft / "classes.txt").write_text("\n".join(BEHAVIORS) + "\n", encoding="utf-8")

    height, width = np.max([tile.shape[:2] for tile in tiles], 0) + 4
    for page, start in enumerate(range(0, len(tiles), COLUMNS * ROWS), start=1):
        group = tiles[start : start + COLUMNS * ROWS]
        sheet = np.full((-(-len(group) // COLUMNS) * height, COLUMNS * width, 3), 255, np.uint8)
        for tile, (row, column) in zip(group, itertools.product(range(ROWS), range(COLUMNS)), strict=False):
            sheet[row * height :, column * width :][: tile.shape[0], : tile.shape[1]] = tile
        write_photo(sheets / f"{page:02}.jpg", sheet)
    draft.rename(dataset)
