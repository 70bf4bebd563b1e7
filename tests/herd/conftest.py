import sqlite3
from contextlib import closing
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from cbr_yolo.herd.imports import import_table

CALVED = date(2026, 3, 1)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "herd.db"


@pytest.fixture
def ask(db):
    def query(sql):
        with closing(sqlite3.connect(db)) as connection:
            return connection.execute(sql).fetchall()

    return query


@pytest.fixture
def load(db, tmp_path):
    """Import a table that is given as text."""

    def run(kind, text, **options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return import_table(kind, tmp_path / "table.csv", db, **options)

    return run


@pytest.fixture
def score_herd(load):
    """Two noisy camera scores a day from calving on, around `truth` (cows x days)."""

    def run(truth, model=lambda day: "m"):
        cows, days = (np.repeat(axis.ravel(), 2) for axis in np.indices(truth.shape))
        scores = truth[cows, days] + np.random.default_rng(0).normal(0, 0.25, len(cows))
        table = {
            "cow": cows + 1,
            "date": [CALVED + timedelta(day) for day in days.tolist()],
            "bcs": scores.clip(1, 5).round(2),
            "model": list(map(model, days.tolist())),
        }
        load("cows", "cow,calving date\n" + "".join(f"{n + 1},{CALVED}\n" for n in range(len(truth))))
        load("scores", pl.DataFrame(table).write_csv())

    return run
