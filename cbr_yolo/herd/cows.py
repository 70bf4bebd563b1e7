"""Cows and their electronic tags."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable

import polars as pl

from cbr_yolo.data.tables import Table


def tag_number(text: str) -> str | None:
    """An ISO 11784 id as its 15 digits, from any of the ways that readers write it."""
    if hexadecimal := re.fullmatch(r"([0-9A-Fa-f]{3})\.([0-9A-Fa-f]{10})", text):
        digits = f"{int(hexadecimal[1], 16):03}{int(hexadecimal[2], 16):012}"
        return digits if len(digits) == 15 else None
    digits = re.sub(r"^[A-Za-z]{1,2}(?=[ \d])|[ _.-]", "", text)
    return digits[-15:] if re.fullmatch(r"(0|[01]\d{6})?\d{15}", digits) else None


def read_tags(table: Table) -> pl.Series:
    """The `tag` column. One that ends in so many zeros has been rounded and then widened again."""
    text = table.names("tag")
    numbers = {one: tag_number(one) for one in text.drop_nulls().unique()}
    tags = text.replace_strict(numbers, default=None, return_dtype=pl.String) if numbers else text
    table.refuse(text.is_not_null() & tags.is_null(), "tag", "is not an electronic id of 15 digits")
    table.refuse(
        tags.str.ends_with("0" * 9),
        "tag",
        "was rounded by a spreadsheet: export it again with the column as text",
    )
    return tags


def cow_key(name: str) -> str:
    """`0042` and `42` are one cow, since spreadsheets drop the zeros. So are `Bella` and `BELLA`."""
    return tag_number(name) or re.sub(r"^0+(?=\d)", "", name.casefold())


def cow_ids(db: sqlite3.Connection, names: Iterable[str]) -> dict[str, int]:
    """Each name's cow, who is added if she is new. A name may also be her tag."""
    known = {**dict(db.execute("SELECT key, id FROM cows")), **dict(db.execute("SELECT tag, cow FROM tags"))}
    ids = {}
    for name in names:
        key = cow_key(name)
        if key not in known:
            known[key] = db.execute(
                "INSERT INTO cows (key, name) VALUES (?, ?)", (key, tag_number(name) or name)
            ).lastrowid
            if tag_number(name):
                db.execute("INSERT INTO tags VALUES (?, ?)", (key, known[key]))
        ids[name] = known[key]
    return ids


def identify(db: sqlite3.Connection, table: Table, names: pl.Series, tags: pl.Series) -> pl.Series:
    """Each row's cow, by her name or else her tag. A row with both ties them together."""
    pairs = pl.DataFrame({"name": names, "tag": tags}).drop_nulls().unique(maintain_order=True)
    ids = cow_ids(db, pairs["name"])
    for name, tag in pairs.iter_rows():
        owner = db.execute(
            "SELECT id, key, name FROM tags JOIN cows ON id = cow WHERE tag = ?", [tag]
        ).fetchone()
        if owner is None:
            db.execute("INSERT INTO tags VALUES (?, ?)", (tag, ids[name]))
        elif owner[0] != ids[name]:
            table.refuse(
                (tags == tag) & (names == name) & (owner[1] != tag),
                "tag",
                f"already belongs to cow {owner[2]}",
            )
            _merge(db, owner[0], ids[name])
    either = names.fill_null(tags)
    return either.replace_strict(
        cow_ids(db, either.drop_nulls().unique(maintain_order=True)), default=None, return_dtype=pl.Int64
    )


def _merge(db: sqlite3.Connection, nameless: int, cow: int) -> None:
    """A cow who was known only by her tag turns out to have a name."""
    for table in ("tags", "calvings", "scores", "passes", "named_passes"):
        db.execute(f"UPDATE OR REPLACE {table} SET cow = ? WHERE cow = ?", (cow, nameless))
    db.execute("DELETE FROM cows WHERE id = ?", [nameless])
