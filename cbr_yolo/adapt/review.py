"""What a person looks at after `adapt`: contact sheets, a dataset to correct, and frames to click."""

from __future__ import annotations

import itertools
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml
from scipy.spatial.distance import cdist

from cbr_yolo.adapt.frames import SIDE_PX, Frame, outline
from cbr_yolo.adapt.labels import MarkedFrame
from cbr_yolo.data.behaviors import is_lying
from cbr_yolo.data.detections import SURE, Detections
from cbr_yolo.data.yolo import write_boxes
from cbr_yolo.media.photos import fit_to, read_reduced, write_photo
from cbr_yolo.report.drawing import class_colors, draw_boxes

COLUMNS, ROWS, TILE_PX = 2, 4, 900
DISTINCT = 0.3
"""Frames whose outlines differ by this much, in deviations, have nothing to say about each other."""
TO_CLICK_NEXT = 5
SAME_PICTURE = 1.5
"""The mean difference, in levels, between the thumbnails of one picture that was saved twice."""

Ranked = Sequence[tuple[Frame, Detections]]


def doubt(found: Detections, classes: Sequence[str]) -> float:
    """About how many of a frame's cows could go either way, in being there or in lying."""
    there = 1 - np.abs(found.confidence - SURE) / np.where(found.confidence < SURE, SURE, 1 - SURE)
    lying = found.scores[:, [is_lying(name) for name in classes]].sum(1) / found.confidence
    return float(np.sum(there + found.confidence * (1 - np.abs(2 * lying - 1))))


def review_order(frames: Sequence[Frame], answers: Sequence[Detections], classes: Sequence[str]) -> list[int]:
    """Least certain first. A frame just like one before it waits, since correcting that one mends both."""
    looks = np.stack([outline(frame.image).ravel() for frame in frames])
    novelty = (cdist(looks, looks, "cityblock") / looks.shape[1] / DISTINCT).clip(0.05, 1)
    doubts, order = np.array([doubt(found, classes) for found in answers]), list[int]()
    for _ in frames:
        worth = doubts * novelty[:, order].min(1, initial=1)
        worth[order] = -1
        order.append(int(worth.argmax()))
    return order


def frames_to_click(ranked: Sequence[Frame], marked: Sequence[MarkedFrame], folder: Path) -> list[Path]:
    """The first few that are not marked yet. Those of a video are saved in `folder`, and never replaced.

    Labelling tools rename files, so a marked frame is known by its pixels.
    """
    done = [Frame("", read_reduced(frame.photo, SIDE_PX)[0]).thumbnail for frame in marked]
    fresh = (f for f in ranked if all(np.abs(f.thumbnail - other).mean() >= SAME_PICTURE for other in done))
    photos = []
    for frame in itertools.islice(fresh, TO_CLICK_NEXT):
        # Recorders use a name again, and clicks on the earlier picture must keep their picture.
        photos.append(frame.photo or folder / f"{frame.name}_{zlib.crc32(frame.thumbnail.tobytes()):08x}.jpg")
        if not photos[-1].exists():
            write_photo(photos[-1], frame.image)
    return photos


def write_dataset(dataset: Path, ranked: Ranked, classes: Sequence[str]) -> None:
    """File names start with a rank, so that any tool shows the least certain frames first."""
    draft = dataset.with_name(f".{dataset.name}")
    shutil.rmtree(draft, ignore_errors=True)
    for rank, (frame, cows) in enumerate(ranked, start=1):
        photo = draft / "images" / "train" / f"{rank:03}_{frame.name}.jpg"
        write_photo(photo, frame.image)
        write_boxes(photo, cows.boxes, cows.classes)
    spec = {"train": "images/train", "val": "images/train", "names": dict(enumerate(classes))}
    note = "# Model-labelled. `val` repeats `train` only because the format needs one: it measures nothing.\n"
    (draft / "data.yaml").write_text(note + yaml.safe_dump(spec, sort_keys=False), encoding="utf-8")
    (draft / "classes.txt").write_text("\n".join(classes) + "\n", encoding="utf-8")
    draft.rename(dataset)


def write_sheets(sheets: Path, ranked: Ranked, classes: Sequence[str]) -> None:
    """They show the folder's model as it is now, so they take the place of earlier ones."""
    for earlier in sheets.glob("[0-9][0-9].jpg"):
        earlier.unlink()
    colors, tiles = list(class_colors(classes).values()), []
    for frame, cows in ranked:
        tile = fit_to(frame.image, TILE_PX).copy()
        captions = [classes[c] for c in cows.classes]
        draw_boxes(tile, cows.boxes, captions, [colors[c] for c in cows.classes])
        draw_boxes(tile, np.array([[0, 1, 0, 1]]), [frame.name[-50:]], ["#ffffff"])
        tiles.append(tile)
    height, width = np.max([tile.shape[:2] for tile in tiles], 0) + 4
    for page, start in enumerate(range(0, len(tiles), COLUMNS * ROWS), start=1):
        group = tiles[start : start + COLUMNS * ROWS]
        sheet = np.full((-(-len(group) // COLUMNS) * height, COLUMNS * width, 3), 255, np.uint8)
        for tile, (row, column) in zip(group, itertools.product(range(ROWS), range(COLUMNS)), strict=False):
            sheet[row * height :, column * width :][: tile.shape[0], : tile.shape[1]] = tile
        write_photo(sheets / f"{page:02}.jpg", sheet)
