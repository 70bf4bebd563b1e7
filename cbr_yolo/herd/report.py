"""`cbr-yolo herd report` as a function: one page that needs no other file."""

from __future__ import annotations

import base64
import contextlib
import sqlite3
import warnings
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.errors import InputError
from cbr_yolo.herd.alerts import Alerts, find_alerts, latest_columns
from cbr_yolo.herd.database import check_target, day_of, open_herd
from cbr_yolo.herd.profile import Profile, read_profile
from cbr_yolo.herd.state import Herd, read_herd
from cbr_yolo.herd.trends import Trend
from cbr_yolo.media.photos import read_reduced, to_jpeg
from cbr_yolo.report.drawing import class_colors
from cbr_yolo.report.pages import write_page

MOST_POINTS = 40
MOST_CROPS = 1500


def write_herd_report(
    db: str | Path, out: str | Path, *, on: date | None = None, profile: str | Path | None = None
) -> Alerts:
    """Returns the alerts that the page opens with."""
    ranges = read_profile(profile)
    check_target(Path(out), db)
    with open_herd(db) as connection:
        herd = read_herd(connection, on)
        alerts = find_alerts(herd, ranges)
        cows = _cows(herd, ranges)
        pressing = {alert.cow for alert in alerts.alerts}
        _add_crops(connection, herd, sorted(cows, key=lambda cow: cow["name"] not in pressing))
    write_page(
        Path(out),
        "herd.html",
        alerts=alerts,
        cows=cows,
        numbers={cow["name"]: number for number, cow in enumerate(cows)},
        today=herd.day,
        profile=ranges,
        pens=herd.pens,
        day_of=day_of,
        colors=class_colors(BEHAVIORS),
        comparison=_camera_against_people(herd),
    )
    return alerts


def _curves(trend: Trend) -> list[list[list[int]]]:
    """For each cow, up to `MOST_POINTS` of day, score and error, the last two in hundredths."""
    curves = []
    for values, errors in zip(trend.value, trend.error, strict=True):
        days = np.flatnonzero(np.isfinite(values))
        days = days[np.linspace(0, len(days) - 1, min(len(days), MOST_POINTS)).round().astype(int)]
        curves.append(
            np.c_[days + trend.first_day, values[days] * 100, errors[days] * 100].round().astype(int).tolist()
        )
    return curves


def _cows(herd: Herd, profile: Profile) -> list[dict[str, Any]]:
    cows: list[dict[str, Any]] = [
        {
            "id": int(cow),
            "name": name,
            "pen": pen,
            "calved": None if np.isnan(calved) else int(calved),
            "dry": bool(dry),
        }
        | {"bcs": None, "day": 0, "curves": {}, "crops": []}
        for cow, name, pen, calved, dry in zip(
            herd.ids, herd.names, herd.pens_of_cows, herd.calved, herd.is_dry, strict=True
        )
    ]
    for kind, trend in herd.trends.items():
        for cow, curve, last in zip(cows, _curves(trend), latest_columns(herd, trend, profile), strict=True):
            cow["curves"][kind] = curve
            if last >= 0 and curve[-1][0] > cow["day"]:
                cow |= {"day": curve[-1][0], "bcs": curve[-1][1] / 100, "error": curve[-1][2] / 100}
    return cows


def _add_crops(db: sqlite3.Connection, herd: Herd, cows: list[dict[str, Any]]) -> None:
    """Each cow's first crop since calving and her last, as far as `MOST_CROPS` go.

    They stay in their run folders.
    """
    left = MOST_CROPS
    for cow in cows:
        query = (
            "SELECT day, crop FROM passes WHERE cow = ? AND day BETWEEN ? AND "
            "? AND crop IS NOT NULL ORDER BY at {} LIMIT 1"
        )
        ends = [
            db.execute(query.format(order), (cow["id"], cow["calved"] or 0, herd.day)).fetchone()
            for order in ("ASC", "DESC")
        ]
        for day, crop in dict.fromkeys(filter(None, ends)) if left > 0 else []:
            with contextlib.suppress(InputError):
                cow["crops"].append(
                    [day, base64.b64encode(to_jpeg(read_reduced(Path(crop), 160)[0], 70)).decode()]
                )
                left -= 1


def _camera_against_people(herd: Herd) -> dict[str, Any] | None:
    """Each person's score beside the camera's smoothed one of that week."""
    if len(herd.trends) < 2:
        return None
    human = herd.trends["human"].value
    camera = np.pad(herd.trends["camera"].value, ((0, 0), (3, 3)), constant_values=np.nan)
    cows, days = np.nonzero(np.isfinite(human))
    with warnings.catch_warnings(action="ignore"):  # many have no camera score that week
        pairs = np.c_[human[cows, days], np.nanmean([camera[cows, days + shift] for shift in range(7)], 0)]
    person, machine = pairs[np.isfinite(pairs[:, 1])].T
    if not len(person):
        return None
    return {
        "count": len(person),
        "mae": float(np.abs(machine - person).mean()),
        "bias": float((machine - person).mean()),
        "median_mae": float(np.abs(np.median(person) - person).mean()),
        "points": np.unique(np.c_[person, machine].astype(float).round(2), axis=0)[:5000].tolist(),
    }
