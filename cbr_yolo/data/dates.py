"""Dates and times in a table, however they are spelled. An ambiguous column is refused."""

from __future__ import annotations

import contextlib
import re
from datetime import date, datetime, timedelta, tzinfo
from typing import Literal

import polars as pl

from cbr_yolo.data.tables import Table

DateOrder = Literal["day-first", "month-first"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = (
    r"(?i)(?:^|[ T,]+)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))? ?(?<half>[ap]m)? ?"
    r"(?<offset>Z|UTC|(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?)?$"
)
_EPOCH, _HALF_HOUR_S = datetime(1970, 1, 1), 1800


def parse_day(text: str, order: DateOrder) -> date | None:
    """One date. `order` only matters for the likes of 03/04/26: dots always put the day first."""
    with contextlib.suppress(ValueError):
        day = _parse_day(text.lower(), order)
        return day if 1980 <= day.year < 2100 else None
    return None


def _parse_day(text: str, order: DateOrder) -> date:
    if re.fullmatch(r"\d{5}", text):  # a spreadsheet's day number
        return date(1899, 12, 30) + timedelta(days=int(text))
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    parts = re.findall(r"\d+|[a-z]{3,}", text)
    if named := [part for part in parts if part[:3] in _MONTHS]:
        month = str(_MONTHS.index(named[0][:3]) + 1)
        first, last = (part for part in parts if part.isdigit())
        parts, order = [first, month, last], "day-first"
    first, second, last = parts
    if len(first) == 4:
        return date(int(first), int(second), int(last))
    day, month = (first, second) if order == "day-first" or "." in text else (second, first)
    return date(int(last) + 2000 * (len(last) == 2), int(month), int(day))


def read_days(table: Table, role: str, order: DateOrder | None = None) -> pl.Series:
    """The column's dates, without any time of day."""
    text = table.text(role).str.replace(_TIME, "").str.normalize("NFKC")
    spelled = text.drop_nulls().unique().to_list()
    orders: list[DateOrder] = [order] if order else ["day-first", "month-first"]
    readings = [
        text.replace_strict({one: parse_day(one, way) for one in spelled}, default=None, return_dtype=pl.Date)
        if spelled
        else text.cast(pl.Date)
        for way in orders
    ]
    best, *others = sorted(readings, key=lambda days: days.null_count())
    table.refuse(text.is_not_null() & best.is_null(), role, f"is not a {order or 'valid'} date")
    if others and others[0].null_count() == best.null_count():
        cause = "could be day-first or month-first: add --dates day-first or --dates month-first"
        table.refuse(best != others[0], role, cause)
    return best


def read_moments(table: Table, zone: tzinfo | None, order: DateOrder | None = None) -> pl.DataFrame:
    """From `date` and any `time`: the farm's `day`, and `at` in seconds since 1970, null with no time.

    The hour that repeats when summer time ends is told apart by the order of the rows.
    """
    days, text = read_days(table, "date", order), table.text("time").fill_null(table.text("date"))
    parts = text.str.extract_groups(_TIME).struct.unnest()
    hour, minute, second, hours, minutes = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half").str.to_lowercase()
    of_day = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm")) * 3600
    times = parts.select(
        wall=days.cast(pl.Int64) * 86400 + of_day + minute * 60 + second.fill_null(0),
        stated=pl.when(pl.col("offset").is_not_null()).then(
            (
                (hours * 3600 + minutes.fill_null(0) * 60)
                * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
            ).fill_null(0)
        ),
        wrong=(hour > 23) | (minute > 59) | (second.fill_null(0) >= 61),
    )
    unread = table.text("time").is_not_null() & parts["hour"].is_null()
    table.refuse(
        times["wrong"] | unread, "time" if "time" in table else "date", "is not a time such as 05:41:07"
    )

    wall = pl.col("wall")
    times = times.with_columns(
        day=days, early=_offsets(times["wall"], zone, 0), late=_offsets(times["wall"], zone, 1)
    )
    repeats = pl.col("early") > pl.col("late")
    stepped_back = (wall.diff() < -_HALF_HOUR_S / 3).fill_null(False).cum_max().over("day", repeats)
    offset = pl.coalesce("stated", pl.when(repeats & stepped_back).then("late").otherwise("early"))
    at = times.select(wall - offset).to_series()
    return pl.DataFrame({"day": local_days(at, zone).fill_null(days), "at": at})


def _offsets(wall_s: pl.Series, zone: tzinfo | None, fold: int) -> pl.Series:
    slots = (wall_s // _HALF_HOUR_S * _HALF_HOUR_S).cast(pl.Int64)
    offsets = {
        slot: slot - (_EPOCH + timedelta(seconds=slot)).replace(tzinfo=zone, fold=fold).timestamp()
        for slot in slots.drop_nulls().unique()
    }
    return slots.replace_strict(offsets, default=None, return_dtype=pl.Float64) if offsets else wall_s


def local_days(at_s: pl.Series, zone: tzinfo | None) -> pl.Series:
    """The date on the farm at each moment."""
    slots = (at_s // 900 * 900).cast(pl.Int64)
    days = {slot: datetime.fromtimestamp(slot, zone).date() for slot in slots.drop_nulls().unique()}
    return slots.replace_strict(days, default=None, return_dtype=pl.Date) if days else slots.cast(pl.Date)
