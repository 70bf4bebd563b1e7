"""`cbr-yolo herd import` as a function: cows, tag reads or scores, as farm software writes them."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Literal

import polars as pl

from cbr_yolo.data.dates import DateOrder, read_days, read_moments
from cbr_yolo.data.scales import Scale, scale_named
from cbr_yolo.data.scored import read_scores
from cbr_yolo.data.tables import HEADERS, Table, read_table
from cbr_yolo.herd.cows import identify, read_tags
from cbr_yolo.herd.database import farm_zone, open_herd, row_id, setting
from cbr_yolo.herd.identity import assign_cows, name_passes

Kind = Literal["cows", "reads", "scores"]
_WHO = {
    "tag": ("eid", "tag", "rfid", "electronic id", "tag id", "eid tag", "transponder", "iso"),
    "cow": (*HEADERS["cow"], "visual id", "name"),
}
_WHEN = {"date": HEADERS["date"], "time": ("time", "read time", "zeit", "uhrzeit")}
_HEADERS = {
    "cows": {
        **_WHO,
        "pen": ("pen", "group", "pen no"),
        "parity": HEADERS["parity"],
        "calved": (
            "calving date",
            "fdat",
            "frsh",
            "fresh date",
            "last calving",
            "last calving date",
            "calved",
        ),
        "dried": ("dry date", "ddat", "dry off date"),
    },
    "reads": {**_WHO, **_WHEN},
    "scores": {
        **_WHO,
        **_WHEN,
        "bcs": HEADERS["bcs"],
        "scorer": HEADERS["scorer"],
        "model": ("model",),
        "crop": ("crop",),
    },
}
_NEEDED = {
    "cows": [["cow", "tag"]],
    "reads": [["tag"], ["date", "time"]],
    "scores": [["cow", "tag"], ["bcs"]],
}


@dataclass(frozen=True)
class Added:
    """How many records there were, and how many of them the database did not have."""

    records: int
    new: int
    notes: list[str] = field(default_factory=list)


def import_table(
    kind: Kind,
    file: str | Path,
    db: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    dates: DateOrder | None = None,
    scale: str = "1-5",
    on: date | None = None,
    timezone: str | None = None,
    within_s: float | None = None,
    offset_s: float | None = None,
) -> Added:
    """One transaction, which creates the database and any new cows. Importing again changes nothing.

    `columns` maps our names to the file's. `on` dates the scores that have no date of their own.
    """
    table, zone = read_table(Path(file), _HEADERS[kind], _NEEDED[kind], columns), farm_zone(db, timezone)
    rows = pl.DataFrame({"cow": table.names("cow"), "tag": read_tags(table)})
    if "crop" not in table:  # on the scoring page, a vet may score a cow that they cannot name
        table.refuse(
            rows["tag"].is_null() & (rows["cow"].is_null() | (kind == "reads")),
            "tag" if kind == "reads" else "cow",
            "is empty",
        )
    if kind == "cows":
        days = {name: read_days(table, name, dates).cast(pl.Int64) for name in ("calved", "dried")}
        rows = rows.with_columns(
            pen=table.names("pen"), parity=table.numbers("parity").cast(pl.Int64, strict=False), **days
        )
    else:
        if "date" not in table and "time" in table:
            table = Table(table.path, table.cells.rename({"time": "date"}))
        rows = rows.hstack(read_moments(table, zone, dates)).with_columns(
            pl.col("day").fill_null(pl.lit(on, pl.Date)).cast(pl.Int64)
        )
    if kind == "reads":
        table.refuse(rows["at"].is_null(), "date", "has no time of day, which a read needs")
    if kind == "scores":
        rows = rows.with_columns(original=read_scores(table, "bcs", scale_named(scale)))
        table.refuse(
            rows["day"].is_null() & rows["original"].is_not_null(),
            "date",
            "is missing: add it, or give --on DATE",
        )

    with open_herd(db, write=True) as herd:
        for name, value in (("timezone", timezone), ("within_s", within_s), ("offset_s", offset_s)):
            setting(herd, name, value)
        known = herd.execute("SELECT count(*) FROM cows").fetchone()[0]
        rows = rows.with_columns(cow=identify(herd, table, rows["cow"], rows["tag"]))
        if kind == "cows":
            _store_cows(herd, rows)
            return Added(
                rows["cow"].n_unique(),
                max(0, herd.execute("SELECT count(*) FROM cows").fetchone()[0] - known),
            )
        return (
            _store_reads(herd, rows)
            if kind == "reads"
            else _store_scores(herd, table, rows, scale_named(scale))
        )


def _store_cows(db: sqlite3.Connection, rows: pl.DataFrame) -> None:
    for name, column in (("pen", "pen"), ("parity", "parity"), ("dried", "dried_day")):
        changes = rows.select(name, "cow").drop_nulls().unique("cow", keep="last").iter_rows()
        db.executemany(f"UPDATE cows SET {column} = ?1 WHERE id = ?2 AND {column} IS NOT ?1", changes)
    db.executemany(
        "INSERT OR IGNORE INTO calvings VALUES (?, ?)", rows.select("cow", "calved").drop_nulls().iter_rows()
    )


def _store_reads(db: sqlite3.Connection, rows: pl.DataFrame) -> Added:
    reads = rows.select("at", "tag").sort("at")
    new = db.executemany("INSERT OR IGNORE INTO reads VALUES (?, ?)", reads.iter_rows()).rowcount
    return Added(len(rows), new, matching_notes(db, reads["at"][0], reads["at"][-1]))


def matching_notes(db: sqlite3.Connection, first_s: float, last_s: float) -> list[str]:
    """Match the passes around this time to their cows, and say how it went."""
    offsets_s = assign_cows(db, first_s, last_s)
    query = "SELECT count(*), count(cow) FROM passes WHERE at BETWEEN ? AND ?"
    passes, matched = db.execute(query, (first_s - 600, last_s + 600)).fetchone()
    notes = [f"{matched} of the {passes} passes around that time have a cow."] * bool(passes)
    if offsets_s:
        notes.append(f"The reader's clock is {offsets_s[-1]:+.1f} s from the camera's.")
    return notes


def _store_scores(db: sqlite3.Connection, table: Table, rows: pl.DataFrame, scale: Scale) -> Added:
    rows = rows.with_columns(table.text(name).fill_null("") for name in ("scorer", "model", "crop"))
    named = rows.filter(pl.col("crop") != "").select("crop", "cow").drop_nulls().iter_rows()
    name_passes(db, {PurePosixPath(crop).stem: cow for crop, cow in named})
    scores = rows.drop_nulls(["cow", "original"])
    raters = pl.DataFrame(
        [
            (
                scorer,
                model,
                row_id(
                    db,
                    "raters",
                    {"kind": "camera" if model else "human", "name": model or scorer, "model": model},
                ),
            )
            for scorer, model in scores.select("scorer", "model").unique(maintain_order=True).iter_rows()
        ],
        {"scorer": pl.String, "model": pl.String, "rater": pl.Int64},
        orient="row",
    )
    key = ["cow", "day", "at", "rater", "bcs"]
    scores = scores.join(raters, ["scorer", "model"]).with_columns(
        pl.col("at").fill_null(0), bcs=scale.to_five(pl.col("original"))
    )
    # A cow can be given the same score twice in a day, and both count.
    scores = scores.sort(key).with_row_index().with_columns(run=pl.struct(key).rle_id())
    scores = scores.select(*key, pl.col("index") - pl.col("index").min().over("run"), "original")
    source = row_id(db, "sources", {"name": table.path.name})
    insert = f"INSERT OR IGNORE INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, '{scale.name}', {source}, NULL)"
    new = db.executemany(insert, scores.iter_rows(buffer_size=50_000)).rowcount
    left_out = [f"{len(rows) - len(scores)} rows have no score or no cow, and add no score."] * (
        len(rows) > len(scores)
    )
    return Added(len(scores), max(0, new), left_out)
