"""The herd on one day, as the alerts and the report read it."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np

from cbr_yolo.herd.database import day_number, setting
from cbr_yolo.herd.pens import PenDay, read_pens
from cbr_yolo.herd.trends import Trend, read_trends
from cbr_yolo.media.clock import parse_zone

READS_DAYS = 30


@dataclass(frozen=True)
class Herd:
    """Arrays have an entry for each cow. Days are numbers, NaN where there is none.

    `models` are the camera scorers in use: name, lowest and highest trained score, and any caution.
    """

    day: int
    ids: np.ndarray
    names: list[str]
    pens_of_cows: list[str | None]
    calved: np.ndarray
    is_dry: np.ndarray
    noticed: np.ndarray
    trends: dict[str, Trend]
    pens: dict[str, list[PenDay]]
    models: list[tuple[Any, ...]]
    unassigned: int


def read_herd(db: sqlite3.Connection, on: date | None = None) -> Herd:
    """As of `on`, or else of the last day that the records have. `noticed` is her last read or pass."""
    zone = parse_zone(setting(db, "timezone"))

    def day_at(moment_s: float) -> int:
        return day_number(datetime.fromtimestamp(moment_s, zone).date())

    last_s, *last_days = db.execute(
        "SELECT max((SELECT coalesce(max(at), 0) FROM reads), (SELECT coalesce(max(at), 0) FROM passes)), "
        "(SELECT max((SELECT max(day) FROM scores WHERE cow = id)) FROM "
        "cows), (SELECT max(day) FROM pen_hours)"
    ).fetchone()
    day = (
        day_number(on)
        if on
        else max(filter(None, [last_s and day_at(last_s), *last_days]), default=day_number(date.today()))
    )
    until_s = (day + 1) * 86400 - datetime.fromtimestamp(day * 86400).astimezone(
        zone
    ).utcoffset().total_seconds()  # type: ignore[union-attr]
    cows = db.execute(
        "SELECT id, name, pen, (SELECT max(day) FROM calvings WHERE cow = id AND day <= ?), dried_day, "
        "(SELECT max(at) FROM passes WHERE cow = cows.id AND at < ?) FROM cows ORDER BY id",
        (day, until_s),
    ).fetchall()
    query = (
        "SELECT cow, max(at) FROM (SELECT tag, max(at) AS at FROM reads WHERE at BETWEEN ? "
        "AND ? GROUP BY tag) JOIN tags USING (tag) GROUP BY cow"
    )
    read_s = dict(db.execute(query, (until_s - READS_DAYS * 86400, until_s)))
    noticed_s = [max(read_s.get(cow[0], 0), cow[5] or 0) for cow in cows]
    ids = np.array([cow[0] for cow in cows], int)
    calved, dried = np.array([cow[3:5] for cow in cows], float).reshape(-1, 2).T
    recent = until_s - 14 * 86400, until_s
    return Herd(
        day,
        ids,
        [cow[1] for cow in cows],
        [cow[2] for cow in cows],
        calved,
        (dried <= day) & ~(calved > dried),
        np.array([day_at(moment_s) if moment_s else np.nan for moment_s in noticed_s]),
        read_trends(db, ids, day),
        read_pens(db, day),
        db.execute(
            "SELECT name, lowest, highest, caution FROM raters WHERE lowest IS NOT NULL "
            "AND id IN (SELECT rater FROM passes WHERE at BETWEEN ? AND ?)",
            recent,
        ).fetchall(),
        db.execute("SELECT count(*) FROM passes WHERE cow IS NULL AND at BETWEEN ? AND ?", recent).fetchone()[
            0
        ],
    )
