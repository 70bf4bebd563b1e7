"""What is known of a cow besides her shape: who scored her, where and when, her parity and her week."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

LAST_WEEK = 60
MOST_ROUNDS = 60


def legendre(rows: pl.DataFrame, order: int) -> np.ndarray:
    """Polynomials 1 to `order` of the lactation week, NaN where it is unknown."""
    return np.polynomial.legendre.legvander(
        rows["week"].to_numpy().clip(0, LAST_WEEK) * 2 / LAST_WEEK - 1, order
    )[:, 1:]


def factors(rows: pl.DataFrame) -> pl.DataFrame:
    """The class effects, as text.

    The round is the date unless it is given, or the month if dates are many.
    """
    when = pl.col("date").dt.to_string("%F" if rows["date"].n_unique() <= MOST_ROUNDS else "%Y-%m")
    parity = pl.col("parity").clip(0, 4).cast(pl.Int64).cast(pl.String)
    return rows.select("scorer", "herd", parity, round=pl.coalesce("round", when))


def predictor_levels(rows: pl.DataFrame, with_herd: bool) -> dict[str, Any]:
    """What a scorer's card keeps, to code new rows in the same way. Empty if there are no predictors."""
    levels: dict[str, Any] = {
        column.name: column.drop_nulls().unique().sort().to_list()
        for column in factors(rows).iter_columns()
        if column.drop_nulls().n_unique() > 1 and (with_herd or column.name != "herd")
    }
    return levels | ({"week": 5} if rows["week"].null_count() < len(rows) else {})


def code_predictors(rows: pl.DataFrame, levels: dict[str, Any]) -> np.ndarray:
    """A column for each level of each class effect, then the polynomials."""
    classes = factors(rows)
    parts = [
        legendre(rows, known)
        if name == "week"
        else classes[name].fill_null("").to_numpy()[:, None] == np.array(known)
        for name, known in levels.items()
    ]
    return np.hstack([np.zeros((len(rows), 0)), *parts]).astype(np.float32)
