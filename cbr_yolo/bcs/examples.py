"""A table of scored files as a scorer's inputs, prepared exactly as the farm commands prepare them."""

from __future__ import annotations

import math
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cbr_yolo.bcs.crops import OK
from cbr_yolo.bcs.depth.back import Back
from cbr_yolo.bcs.depth.frames import DepthCamera
from cbr_yolo.bcs.depth.quality import FEWEST_FRAMES, weighted_mean
from cbr_yolo.bcs.images import NO_TAIL
from cbr_yolo.bcs.views import FRAME_PX, Crop, Preparer, tails_in_photo
from cbr_yolo.data.boxes import covered, frame_box
from cbr_yolo.data.predictors import code_predictors
from cbr_yolo.data.scored import BOX, ScoreSet
from cbr_yolo.errors import InputError, Unscorable
from cbr_yolo.media.photos import read_reduced
from cbr_yolo.progress import Progress
from cbr_yolo.runs.folder import fingerprint
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.load import TAIL, load_detector


@dataclass(frozen=True)
class Examples:
    """One input for each row of `scores`. A row that is not `usable` has none.

    A status that is not `OK` would be refused in use. `marks` identify the files.
    """

    scores: ScoreSet
    inputs: np.ndarray
    usable: np.ndarray
    statuses: np.ndarray
    marks: np.ndarray
    tilts_deg: list[float] = field(default_factory=list)


@dataclass
class Viewer:
    """How a table's files become views. A photo with no box goes to the locator, unless it is `whole`."""

    depth: DepthCamera | None = None
    whole: bool = False
    locator: str | Path = TAIL

    @cached_property
    def _locate(self) -> Detector:
        return load_detector(self.locator)

    def __call__(self, row: dict[str, Any]) -> Crop | Back:
        path = Path(row["file"])
        if self.depth:
            return self.depth.back_in(path)
        image, size = read_reduced(path, FRAME_PX)
        if self.whole or row["is_crop"]:
            crop = Crop.of(image, None)
            return Crop(crop.image, row["size"] or math.nan, crop.status)
        if row["x1"] is not None:
            box = np.array([row[name] for name in BOX]) / np.tile(size, 2)
            if covered(box[None], np.array([[0, 0, 1, 1]])) < 0.25:
                raise InputError(path, f"its box lies outside the {size[0]} x {size[1]} picture")
            return Crop.of(image, box * frame_box(image))
        tails = tails_in_photo(self._locate(image))
        if not len(tails):
            raise Unscorable(NO_TAIL)
        return Crop.of(image, tails.boxes[0])


def prepare_examples(scores: ScoreSet, viewer: Viewer, prepare: Preparer, progress: Progress) -> Examples:
    """Pictures are kept in a temporary file, so that a large set does not fill the memory."""
    if not scores.has("file"):
        raise InputError(scores.path, "no column for file: expected a header such as file, image or crop")
    count, inputs, tilts_deg = len(scores.rows), None, []
    usable, statuses, marks = np.zeros(count, bool), np.full(count, OK, object), np.zeros(count, np.uint32)
    for index, row in enumerate(scores.rows.iter_rows(named=True)):
        progress("Preparing the views", index, count)
        marks[index] = zlib.crc32(fingerprint(Path(row["file"])).encode())
        try:
            view = viewer(row)
            one = prepare(view)
        except Unscorable as refusal:
            statuses[index] = str(refusal)
            continue
        if inputs is None:
            with tempfile.TemporaryFile() as file:
                inputs = np.memmap(file, one.dtype, "w+", shape=(count, *one.shape))
        inputs[index], usable[index] = one, True
        if isinstance(view, Back):
            tilts_deg.append(view.tilt_deg)
        else:
            statuses[index] = view.status
    return Examples(
        scores, np.zeros((count, 0)) if inputs is None else inputs, usable, statuses, marks, tilts_deg
    )


def table_examples(scores: ScoreSet, columns: list[str] | None = None) -> tuple[Examples, list[str]]:
    """A ready table of features: those `columns`, or else every other column that holds numbers."""
    table = scores.table
    if table and columns is None:
        others = sorted(name for name in table.cells.columns if name.startswith("other "))
        digits = table.cells.select(
            pl.col(others).str.contains(r"^[-+]?[\d.,][\d.,\s]*([eE][-+]?\d+)?$").mean()
        )
        columns = [name.removeprefix("other ") for name in others if (digits[name][0] or 0) > 0.5]
    if not table or not columns:
        raise InputError(scores.path, "expected a `file` column of depth frames, or columns of features")
    if lacking := [name for name in columns if f"other {name}" not in table]:
        raise InputError(scores.path, f"no column for {lacking[0]}, which the scorer was trained on")
    inputs = np.stack([table.numbers(f"other {name}").to_numpy() for name in columns], 1).astype(np.float32)
    usable = np.isfinite(inputs).sum(1) > 0
    marks = np.array([zlib.crc32(row.tobytes()) for row in inputs], np.uint32)
    return Examples(scores, inputs, usable, np.where(usable, OK, "no features"), marks), columns


def by_scoring(examples: Examples) -> Examples:
    """Average each scoring's frames as the contour paper does, if the table has that many of each."""
    rows = examples.scores.rows.with_row_index()
    scorings = rows.group_by("herd", "cow", "date", "round", "scorer", "bcs", maintain_order=True).agg(
        "index"
    )["index"]
    if rows["cow"].null_count() or np.median(scorings.list.len()) < FEWEST_FRAMES:
        return examples
    days_apart = (rows["taken"] - rows["date"]).dt.total_days().fill_null(0).to_numpy()

    def means() -> Iterator[np.ndarray | None]:
        for frames in map(np.array, scorings.to_list()):
            frames = frames[examples.usable[frames]]
            yield weighted_mean(examples.inputs[frames], days_apart[frames])

    found, first = list(means()), scorings.list.first().to_numpy()
    usable = np.array([mean is not None for mean in found])
    inputs = np.array(
        [np.full(examples.inputs.shape[1], np.nan) if mean is None else mean for mean in found], np.float32
    )
    scores = ScoreSet(examples.scores.path, examples.scores.rows[first])
    return Examples(
        scores,
        inputs,
        usable,
        np.where(usable, OK, "too few frames"),
        examples.marks[first],
        examples.tilts_deg,
    )


def with_predictors(examples: Examples, settings: dict[str, Any]) -> Examples:
    """The `inputs` that a card names: `features`, `predictors` or `both`."""
    if settings.get("inputs", "features") == "features":
        return examples
    known = code_predictors(examples.scores.rows, settings["predictors"])
    return replace(
        examples, inputs=np.hstack([examples.inputs, known]) if settings["inputs"] == "both" else known
    )
