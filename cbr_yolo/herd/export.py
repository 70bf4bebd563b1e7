"""`cbr-yolo herd export` as a function: every score, as CSV, Excel or ICAR ADE JSON."""

from __future__ import annotations

import functools
import itertools
import json
from collections.abc import Iterator
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from cbr_yolo.data.scales import ICAR
from cbr_yolo.errors import InputError
from cbr_yolo.herd.database import check_target, day_of, open_herd, setting
from cbr_yolo.media.clock import in_utc, parse_zone
from cbr_yolo.runs.files import replacing, write_csv

SHEET_ROWS = 1_000_000
TAG_SCHEME, NAME_SCHEME = "std.iso.11785", "local.farm.id"


class Row(NamedTuple):
    """One score. `bcs` is on 1 to 5, and `original` on its own `scale`."""

    cow: str
    tag: str | None
    date: str
    clock: str | None
    bcs: float
    original: float
    scale: str
    kind: str
    scorer: str
    model: str
    source: str


def export_herd(db: str | Path, out: str | Path) -> int:
    """The suffix of `out` chooses the format. Returns the number of scores."""
    out = Path(out)
    writer = {".csv": _as_csv, ".xlsx": _as_excel, ".json": _as_icar}.get(out.suffix.lower())
    if writer is None:
        raise InputError(out, "expected a name that ends in .csv, .xlsx or .json")
    check_target(out, db)
    with open_herd(db) as herd:
        zone, date_text = parse_zone(setting(herd, "timezone")), functools.cache(lambda day: str(day_of(day)))
        minute_text = functools.lru_cache(2**18)(
            lambda minute: datetime.fromtimestamp(60 * minute, UTC).astimezone(zone).isoformat()
        )

        def clock_of(at: float) -> str:
            text = minute_text(int(at // 60))
            return f"{text[:17]}{int(at % 60):02}{text[19:]}"

        tags = dict(herd.execute("SELECT cow, tag FROM tags ORDER BY rowid"))
        scores = herd.execute(
            "SELECT cow, cows.name, day, at, bcs, original, scale, kind, "
            "raters.name, model, sources.name FROM scores "
            "CROSS JOIN cows ON cows.id = cow JOIN raters ON raters.id = "
            "rater JOIN sources ON sources.id = source"
        )
        rows = (
            Row(
                name,
                tags.get(cow),
                date_text(day),
                clock_of(at) if at else None,
                *rest,
            )
            for cow, name, day, at, *rest in scores
        )
        writer(out, rows, zone)
        return int(herd.execute("SELECT count(*) FROM scores").fetchone()[0])


def _as_csv(out: Path, rows: Iterator[Row], zone: ZoneInfo | None) -> None:
    # With its space, a tag is text to a spreadsheet, which would otherwise round it.
    write_csv(
        out, Row._fields, ((row[0], row.tag and f"{row.tag[:3]} {row.tag[3:]}", *row[2:]) for row in rows)
    )


def _as_excel(out: Path, rows: Iterator[Row], zone: ZoneInfo | None) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with replacing(out) as file, xlsxwriter.Workbook(file, options) as book:
        for page in itertools.count(1):
            sheet, number = book.add_worksheet("Scores" if page == 1 else f"Scores {page}"), 0
            sheet.write_row(0, 0, Row._fields)
            sheet.set_column(1, 3, 20)
            for number, row in enumerate(itertools.islice(rows, SHEET_ROWS), start=1):
                for column, value in enumerate(row):
                    if value not in (None, ""):  # `write` would still take {=...} for a formula
                        (sheet.write_string if isinstance(value, str) else sheet.write_number)(
                            number, column, value
                        )
            if number < SHEET_ROWS:
                break


def _as_icar(out: Path, rows: Iterator[Row], zone: ZoneInfo | None) -> None:
    def event(row: Row) -> dict[str, Any]:
        # A score with no time of day is put at noon, which is the same date almost everywhere.
        moment = (
            datetime.fromisoformat(row.clock)
            if row.clock
            else datetime.combine(datetime.fromisoformat(row.date), time(12))
        )
        return {
            "resourceType": "icarConformationScoreEventResource",
            "animal": {"id": row.tag or row.cow, "scheme": TAG_SCHEME if row.tag else NAME_SCHEME},
            "eventDateTime": f"{in_utc(moment, zone):%Y-%m-%dT%H:%M:%SZ}",
            "traitGroup": "Linear",
            "traitScored": "BodyConditionScore",
            "score": round(ICAR.from_five(row.bcs), 3),
            "method": "Automated" if row.kind == "camera" else "Manual",
            **({"responsible": row.scorer} if row.scorer else {}),
        }

    with replacing(out) as draft, draft.open("w", encoding="utf-8") as file:
        file.write('{"member": [')
        count = 0
        for count, row in enumerate(rows, start=1):
            file.write(("\n" if count == 1 else ",\n") + json.dumps(event(row)))
        file.write(f'\n], "view": {{"totalItems": {count}}}}}\n')
