"""Give stored passes their cows, whichever came first: the passes, the reads or a person's word."""

from __future__ import annotations

import itertools
import sqlite3

import numpy as np

from cbr_yolo.data.scales import FIVE
from cbr_yolo.herd.database import setting
from cbr_yolo.herd.matching import MOST_OFFSET_S, WITHIN_S, match_passes

BETWEEN_MILKINGS_S = 1800
MOST_AT_ONCE = 600
_MARGIN_S = 43200


def assign_cows(
    db: sqlite3.Connection, first_s: float, last_s: float, offset_s: float | None = None
) -> list[float]:
    """Match again every milking that touches this time. Returns the clock offsets that were found."""
    within_s, offsets_s = float(setting(db, "within_s") or WITHIN_S), []
    if offset_s is None and (stored := setting(db, "offset_s")) not in (None, "auto"):
        offset_s = float(str(stored))
    reach_s = MOST_OFFSET_S + abs(offset_s or 0)
    passes = db.execute(
        "SELECT camera, rater, at, id, passes.cow, named_passes.cow FROM "
        "passes LEFT JOIN named_passes USING (key) "
        "WHERE at BETWEEN ? AND ? ORDER BY camera, rater, at",
        (first_s - _MARGIN_S, last_s + _MARGIN_S),
    ).fetchall()
    for _, group in itertools.groupby(passes, lambda row: row[:2]):
        rows = list(group)
        times_s = np.array([row[2] for row in rows])
        for milking in np.split(
            np.arange(len(rows)), np.flatnonzero(np.diff(times_s) > BETWEEN_MILKINGS_S) + 1
        ):
            for part in np.array_split(milking, -(-len(milking) // MOST_AT_ONCE)):
                span_s = times_s[part[0]] - reach_s, times_s[part[-1]] + reach_s
                if span_s[1] < first_s or span_s[0] > last_s:
                    continue
                query = "SELECT at, cow FROM reads JOIN tags USING (tag) WHERE at BETWEEN ? AND ?"
                reads_s, cows = np.array(db.execute(query, span_s).fetchall()).reshape(-1, 2).T
                matches = match_passes(times_s[part], reads_s, cows, within_s, offset_s)
                offsets_s += [] if matches.offset_s is None else [matches.offset_s]
                for index, read in zip(part.tolist(), matches.reads.tolist(), strict=True):
                    *_, pass_id, was, named = rows[index]
                    if (cow := named or (int(cows[read]) if read >= 0 else None)) != was:
                        give_pass(db, pass_id, cow)
    return offsets_s


def give_pass(db: sqlite3.Connection, pass_id: int, cow: int | None) -> None:
    """Move a pass, and its score if it has one, to a cow or to nobody."""
    db.execute("UPDATE passes SET cow = ? WHERE id = ?", (cow, pass_id))
    db.execute("DELETE FROM scores WHERE pass = ?", [pass_id])
    db.execute(
        "INSERT INTO scores SELECT cow, day, at, rater, bcs, -id, bcs, ?, source, id FROM passes "
        "WHERE id = ? AND cow IS NOT NULL AND bcs IS NOT NULL",
        (FIVE.name, pass_id),
    )


def name_passes(db: sqlite3.Connection, cows: dict[str, int]) -> None:
    """A person, or a file's name, says whose these passes are. That outranks any tag read."""
    db.executemany(
        "INSERT INTO named_passes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET cow = ?2 WHERE cow != ?2",
        cows.items(),
    )
    query = (
        "SELECT id, named_passes.cow FROM named_passes JOIN passes USING "
        "(key) WHERE passes.cow IS NOT named_passes.cow"
    )
    for pass_id, cow in db.execute(query).fetchall():
        give_pass(db, pass_id, cow)
