"""`cbr-yolo herd add` as a function: a `bcs` run's passes, or a `behavior` run's hours."""

from __future__ import annotations

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from zoneinfo import ZoneInfo

import polars as pl

from cbr_yolo.data.behaviors import BEHAVIORS, is_kind_of_lying
from cbr_yolo.errors import InputError, reading
from cbr_yolo.herd.cows import cow_ids, cow_key
from cbr_yolo.herd.database import day_number, farm_zone, open_herd, row_id, setting
from cbr_yolo.herd.identity import name_passes
from cbr_yolo.herd.imports import Added, matching_notes
from cbr_yolo.media.cameras import camera_or_folder
from cbr_yolo.media.clock import clock_text
from cbr_yolo.metrics.hours import Periods, add_hours
from cbr_yolo.runs.folder import earlier_run

CowFrom = Literal["file", "folder"]


@dataclass(frozen=True)
class Sighting:
    """A pass or a photo.

    `key` is the same whenever the same footage is analyzed, and `cow` is her name if known.
    """

    key: str
    camera: str
    moment: datetime
    bcs: float | None
    status: str
    crop: Path | None
    cow: str | None = None


def add_run(
    run_dir: str | Path,
    db: str | Path,
    *,
    pen: str | None = None,
    cow_from: CowFrom | None = None,
    start: datetime | None = None,
    on: date | None = None,
    timezone: str | None = None,
    within_s: float | None = None,
    offset_s: float | None = None,
) -> Added:
    """One transaction. Adding the same run again changes nothing, and an extended one adds what is new.

    `start` times a run of one video that had no clock, and `on` dates photos that have no date.
    """
    folder, run = Path(run_dir), earlier_run(Path(run_dir))
    command = run.get("command", "")
    if not command.startswith(("behavior", "bcs")) or not run.get("complete"):
        raise InputError(folder, "is not the folder of a finished `behavior` or `bcs` run")
    timezone = timezone or run["settings"].get("timezone")
    zone, has_passes = farm_zone(db, timezone), (folder / "passes.csv").exists()
    file = folder / ("samples.csv" if command == "behavior" else "passes.csv" if has_passes else "scores.csv")
    with reading(file, pl.exceptions.PolarsError), file.open("rb") as content:
        rows = pl.read_csv(content, infer_schema=False).rename({"file": "source"}, strict=False)
        rows = rows.with_columns(pl.col("^(source|camera)$").str.replace(r"^'([=+\-@])", "${1}"))
        if start and rows["source"].n_unique() == 1:
            times_s = rows.select(pl.col("^(time_s|start_s)$").cast(float)).to_series()
            rows = rows.with_columns(clock=pl.Series([clock_text(start, time_s, zone) for time_s in times_s]))
    if on and command != "behavior" and not has_passes:
        rows = rows.with_columns(
            pl.col("clock").fill_null(pl.lit(clock_text(datetime.combine(on, time(12)), 0, zone)))
        )
    timed = rows.drop_nulls(["clock", "duration_s"] if command == "behavior" else "clock")
    if len(rows) and not len(timed):
        raise InputError(
            file, "has no clock times: give --start for one video, or --on DATE for photos of cows"
        )

    notes = [f"{len(rows) - len(timed)} rows have no clock time, and were left out."] * (
        len(timed) < len(rows)
    )
    with open_herd(db, write=True) as herd:
        for name, value in (("timezone", timezone), ("within_s", within_s), ("offset_s", offset_s)):
            setting(herd, name, value)
        if command == "behavior":
            hours = _hours(timed, zone)
            doubted = {name for name, signs in run["evidence"].items() if signs["beyond_model"]}
            return Added(
                len(hours), store_hours(herd, hours, BEHAVIORS, pen, run.get("head_count"), doubted), notes
            )
        paths = {source["source"]: Path(source["path"]) for source in run["sources"]}
        name_of = (
            _namer(herd, cow_from, Counter(timed["source"])) if not has_passes else lambda source, path: None
        )
        sightings = [
            Sighting(
                PurePosixPath(row["crop"]).stem,
                str(camera_or_folder(path)),
                datetime.fromisoformat(row["clock"]),
                float(row["bcs"]) if row["bcs"] else None,
                row["status"],
                folder.resolve() / row["crop"],
                name_of(row["source"], path),
            )
            for row in timed.drop_nulls("crop").iter_rows(named=True)
            for path in [paths.get(row["source"], Path(row["source"]))]
        ]
        added = store_passes(herd, sightings, run["scorer"], folder.resolve().name)
        return Added(added.records, added.new, notes + added.notes)


def _namer(
    db: sqlite3.Connection, cow_from: CowFrom | None, tails: Counter[str]
) -> Callable[[str, Path], str | None]:
    """Unless told, a name must be a known cow's or look like a number, and file and folder must agree."""
    known = {key for (key,) in db.execute("SELECT key FROM cows UNION SELECT tag FROM tags")}

    def name_of(source: str, path: Path) -> str | None:
        first_word = re.split(r"[_ (]", re.sub(r"(?i)^cow[-_ ]?(?=\d)", "", path.stem))[0]
        folder = re.sub(r"(?i)^cow[-_ ]?(?=\d)", "", path.parent.name)
        if cow_from or tails[source] > 1:
            return None if tails[source] > 1 else folder if cow_from == "folder" else first_word
        # 1.jpg and 2.jpg in a cow's folder are only counted, and 2026 is only a year.
        fitting = {
            cow_key(name): name
            for name in (folder, first_word)
            if cow_key(name) in known and not name.startswith("0")
        }
        fitting = fitting or {
            name: name for name in (folder, first_word) if re.fullmatch(r"(?!20[12]\d$)[1-9]\d{2,5}", name)
        }
        return fitting.popitem()[1] if len(fitting) == 1 else None

    return name_of


def store_passes(
    db: sqlite3.Connection, sightings: Sequence[Sighting], scorer: Mapping[str, Any] | None, source: str
) -> Added:
    """`scorer` is as `run.json` has it."""
    facts, caution = scorer or {"name": "", "sha256": "", "scores": [None]}, None
    if scorer and (scorer["demo"] or not scorer["beats_median"]):
        caution = "is a demo model" if scorer["demo"] else "did not beat always answering the median"
    key = {"kind": "camera", "name": facts["name"], "model": facts["sha256"]}
    rater = row_id(db, "raters", key, lowest=facts["scores"][0], highest=facts["scores"][-1], caution=caution)
    source_id = row_id(db, "sources", {"name": source})
    new = db.executemany(
        "INSERT OR IGNORE INTO passes (key, rater, camera, day, at, bcs, status, "
        "crop, source) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                one.key,
                rater,
                one.camera,
                day_number(one.moment.date()),
                one.moment.timestamp(),
                one.bcs,
                one.status,
                one.crop and str(one.crop),
                source_id,
            )
            for one in sightings
        ],
    ).rowcount
    ids = cow_ids(db, [one.cow for one in sightings if one.cow])
    name_passes(db, {one.key: ids[one.cow] for one in sightings if one.cow})
    moments_s = [one.moment.timestamp() for one in sightings]
    return Added(
        len(sightings), max(0, new), matching_notes(db, min(moments_s), max(moments_s)) if sightings else []
    )


def _hours(samples: pl.DataFrame, zone: ZoneInfo | None) -> Periods:
    """The cow-seconds of `BEHAVIORS`, NaN for one that the model lacks, and then of any other classes."""
    hours: Periods = {}
    others = [
        name
        for name in samples.columns
        if name not in (*BEHAVIORS, "source", "time_s", "clock", "duration_s", "camera")
        and not is_kind_of_lying(name)
    ]
    for (camera,), own in samples.group_by(
        "camera" if "camera" in samples else "source", maintain_order=True
    ):
        moments_s = own["clock"].str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%:z").dt.epoch("ms").to_numpy() / 1000
        counts = own.select(pl.col(*BEHAVIORS, *others).cast(float)).to_numpy()
        add_hours(hours, camera, moments_s, own["duration_s"].cast(float).to_numpy(), counts, zone)
    return hours


def store_hours(
    db: sqlite3.Connection,
    hours: Periods,
    classes: Sequence[str],
    pen: str | None,
    head_count: int | None,
    doubted: Iterable[str],
) -> int:
    """A fuller record of an hour replaces a partial one. With no `pen`, each camera is its own."""
    rows = []
    for (camera, start), sums in hours.items():
        observed_s, *cow_seconds = sums.tolist()
        moment, own = datetime.fromisoformat(start), dict(zip(classes, cow_seconds, strict=False))
        when = moment.timestamp(), day_number(moment.date()), moment.hour
        twice = sum(seconds for name, seconds in own.items() if is_kind_of_lying(name))
        total = sum(seconds for seconds in cow_seconds if seconds == seconds) - twice
        rows.append(
            (
                pen or camera,
                camera,
                *when,
                observed_s,
                total,
                *map(own.get, BEHAVIORS),
                head_count,
                camera not in doubted,
            )
        )
    fuller = "SELECT 1 FROM pen_hours WHERE (pen, camera, at) = (?1, ?2, ?3) AND observed_s >= ?6 - 0.001"
    values = ", ".join(f"?{n}" for n in range(1, 14))
    return max(
        0,
        db.executemany(f"REPLACE INTO pen_hours SELECT {values} WHERE NOT EXISTS ({fuller})", rows).rowcount,
    )
