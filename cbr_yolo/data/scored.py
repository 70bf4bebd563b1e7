"""The one table behind every scoring method, read from a CSV or Excel file, class folders or boxes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cbr_yolo.data.dates import DateOrder, read_days
from cbr_yolo.data.formats import read_labelled
from cbr_yolo.data.labelled import photo_shape
from cbr_yolo.data.scales import FIVE, ICAR, Scale
from cbr_yolo.data.sheets import TABLE_SUFFIXES
from cbr_yolo.data.tables import HEADERS, Table, read_table
from cbr_yolo.errors import InputError
from cbr_yolo.media.files import PHOTO_SUFFIXES, find_files

BOX = ("x1", "y1", "x2", "y2")
_HEADERS = {
    "crop": ("crop",),
    "file": ("file", "image", "photo", "path", "file name", "image path"),
    **HEADERS,
    **{name: (name, f"{name[0]}{'min' if name[1] == '1' else 'max'}") for name in BOX},
    **{name: (name,) for name in ("folder", "taken", "round", "predicted")},
    "size": ("tail size",),
    "second": ("bcs second scorer", "second score"),
    "herd": ("herd", "farm"),
    "week": ("week", "lactation week", "week of lactation"),
    "dim": ("dim", "days in milk"),
}
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("file", "cow", "herd", "scorer", "round", "split"), pl.String),
    **dict.fromkeys(("bcs", "second", "predicted", "size", "parity", "week", *BOX), pl.Float64),
    **dict.fromkeys(("date", "taken"), pl.Date),
    "is_crop": pl.Boolean,
}


@dataclass(frozen=True)
class ScoreSet:
    """A row for each view, with every one of `_COLUMNS`, null where unknown. Scores are on 1 to 5.

    `table` has the same rows as they were written, with any columns of the user's own.
    """

    path: Path
    rows: pl.DataFrame
    table: Table | None = None

    def has(self, column: str) -> bool:
        """Whether any row has a value there."""
        return self.rows[column].null_count() < len(self.rows)


def read_scores(table: Table, role: str, scale: Scale) -> pl.Series:
    """A column of scores, still on their own scale."""
    scores = table.numbers(role)
    hint = ": add --scale 1-9 for ICAR's" if scale == FIVE and scores.is_between(1, ICAR.top).all() else ""
    table.refuse(~scores.is_between(1, scale.top), role, f"is off the scale of 1 to {scale.top}{hint}")
    return scores


def read_scored(
    path: Path, scale: Scale = FIVE, dates: DateOrder | None = None, scored: bool = True
) -> ScoreSet:
    """Rows with an empty score are left out. With `scored` False, only the boxes are wanted."""
    if path.is_dir():
        path = next((path / name for name in ("scores.csv", "scores.xlsx") if (path / name).is_file()), path)
    if path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir():
        return _from_table(path, scale, dates, scored)
    rows = _from_boxes(path) or [
        {"file": str(photo), "bcs": _folder_score(photo, path)} for photo in find_files(path, PHOTO_SUFFIXES)
    ]
    if not rows:
        raise InputError(
            path, "expected a table of scores, folders named for scores, or a dataset with boxes"
        )
    if scored:
        rows = [row for row in rows if row["bcs"] is not None or "x1" in row or "split" not in row]
        if wrong := [row["file"] for row in rows if row["bcs"] is None or not 1 <= row["bcs"] <= scale.top]:
            cause = (
                f"neither its class nor its folder is a score from 1 to {scale.top} ({len(wrong)} such files)"
            )
            raise InputError(wrong[0], cause)
    return ScoreSet(path, pl.DataFrame(rows, _COLUMNS).with_columns(scale.to_five(pl.col("bcs"))))


def _score_in(name: str) -> float | None:
    number = re.fullmatch(r"(?i)(?:bcs|score)?[ _-]?(\d(?:[.,_]\d+)?)", name)
    return float(re.sub("[,_]", ".", number[1])) if number else None


def _folder_score(photo: Path, root: Path) -> float | None:
    names = photo.parts[len(root.parts) : -1][::-1] if photo.is_relative_to(root) else ()
    return next((score for name in names if (score := _score_in(name))), None)


def _from_boxes(path: Path) -> list[dict[str, Any]]:
    dataset, rows = read_labelled(path), []
    if dataset and dataset.faults:
        first = dataset.faults[0]
        raise InputError(first.subject, f"{first.cause} ({len(dataset.faults)} faults in all)")
    for item in dataset.items if dataset else []:
        row = {"file": str(item.photo), "split": item.split, "bcs": _folder_score(item.photo, path)}
        boxes = (item.boxes * np.tile(photo_shape(item.photo)[0], 2)).tolist()
        rows += [
            {**row, **dict(zip(BOX, box, strict=True)), "bcs": _score_in(name) or row["bcs"]}
            for box, name in zip(boxes, item.names, strict=True)
        ] or [row]
    return rows


def _from_table(path: Path, scale: Scale, dates: DateOrder | None, scored: bool) -> ScoreSet:
    needed = [["bcs"]] if scored else [["file"], *([name] for name in BOX)]
    table = read_table(path, _HEADERS, needed, keep_others=True)
    if scored:
        table = table.where(table.text("bcs").is_not_null())
        if not len(table):
            raise InputError(path, "no row has a score")
    role = "crop" if "crop" in table else "file"
    files = pl.Series(
        [
            _locate(name, path, folder)
            for name, folder in zip(table.text(role), table.text("folder"), strict=True)
        ],
        dtype=pl.String,
    )
    if role in table:
        table.refuse(files.is_null(), role, "is missing: paths count from the table's own folder")
    box = {name: table.numbers(name) for name in BOX}
    given = pl.DataFrame(box).select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    table.refuse(
        given.is_between(1, 3) | (box["x2"] <= box["x1"]) | (box["y2"] <= box["y1"]),
        "x1",
        "is not part of a box",
    )
    columns = {
        "file": files,
        **box,
        **{name: table.names(name) for name in ("herd", "scorer", "round")},
        **{name: scale.to_five(read_scores(table, name, scale)) for name in ("bcs", "second")},
        **{name: table.numbers(name) for name in ("size", "parity")},
        **{name: read_days(table, name, dates) for name in ("date", "taken")},
        "cow": table.names("cow").str.to_uppercase().str.replace(r"^0+(\d)", "${1}"),
        "predicted": scale.to_five(table.numbers("predicted")),
        "week": table.numbers("week").fill_null(table.numbers("dim") / 7),
    }
    rows = pl.DataFrame(columns).with_columns(is_crop=role == "crop", split=None)
    return ScoreSet(path, rows.cast(pl.Schema(_COLUMNS)), table)


def _locate(name: str | None, table: Path, folder: str | None) -> str | None:
    """A browser saves the scoring page's table far from its crops, so it also names their folder."""
    places = [Path(base) / name.replace("\\", "/") for base in (folder, table.parent) if base and name]
    return next((str(place.absolute()) for place in places if place.is_file()), None)
