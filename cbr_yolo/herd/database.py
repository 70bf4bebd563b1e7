"""The herd's one SQLite file. Every use of it is one transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from cbr_yolo.errors import InputError
from cbr_yolo.media.clock import parse_zone

APPLICATION_ID = 0x43425259
WAIT_S = 600
EPOCH = date(1970, 1, 1)

# Each entry takes the file from one version to the next, and never changes once released.
# A `day` counts from 1970 on the farm's calendar, and `at` is in seconds from 1970, or 0 if unknown.
MIGRATIONS = [
    """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE cows (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
        pen TEXT, parity INTEGER, dried_day INTEGER);
    CREATE TABLE tags (tag TEXT PRIMARY KEY, cow INTEGER NOT NULL REFERENCES cows);
    CREATE TABLE calvings (cow INTEGER REFERENCES cows, day INTEGER, PRIMARY KEY (cow, day)) WITHOUT ROWID;
    CREATE TABLE reads (at REAL, tag TEXT REFERENCES tags, PRIMARY KEY (at, tag)) WITHOUT ROWID;
    CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
    CREATE TABLE raters (id INTEGER PRIMARY KEY, kind TEXT NOT NULL CHECK (kind IN ('camera', 'human')),
        name TEXT NOT NULL, model TEXT NOT NULL, lowest REAL, highest REAL, caution TEXT,
        UNIQUE (kind, name, model));
    CREATE TABLE scores (cow INTEGER REFERENCES cows, day INTEGER, at REAL, rater INTEGER REFERENCES raters,
        bcs REAL, nth INTEGER, original REAL NOT NULL, scale TEXT NOT NULL,
        source INTEGER NOT NULL REFERENCES sources, pass INTEGER REFERENCES passes,
        PRIMARY KEY (cow, day, at, rater, bcs, nth)) WITHOUT ROWID;
    CREATE INDEX scores_by_pass ON scores (pass) WHERE pass IS NOT NULL;
    CREATE TABLE passes (id INTEGER PRIMARY KEY, key TEXT NOT NULL, rater INTEGER NOT NULL REFERENCES raters,
        camera TEXT NOT NULL, day INTEGER NOT NULL, at REAL NOT NULL, bcs REAL, status TEXT NOT NULL,
        crop TEXT, source INTEGER NOT NULL REFERENCES sources, cow INTEGER REFERENCES cows, UNIQUE (key,
        rater));
    CREATE INDEX passes_by_time ON passes (at);
    CREATE INDEX passes_by_cow ON passes (cow, at);
    CREATE TABLE named_passes (key TEXT PRIMARY KEY, cow INTEGER NOT NULL REFERENCES cows);
    CREATE TABLE pen_hours (pen TEXT, camera TEXT, at REAL, day INTEGER NOT NULL, hour INTEGER NOT NULL,
        observed_s REAL NOT NULL, cow_s REAL NOT NULL, standing_s REAL, walking_s REAL, eating_s REAL,
        lying_s REAL, head_count INTEGER, trusted INTEGER NOT NULL, PRIMARY KEY (pen, camera, at)) WITHOUT
        ROWID
    """
]


@contextmanager
def open_herd(path: str | Path, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Commit if the block ends well, and otherwise change nothing. A second writer waits its turn."""
    path = Path(path)
    if not (write or path.is_file()):
        raise InputError(path, "no such herd database: `cbr-yolo herd import` makes one")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, WAIT_S, isolation_level=None)) as db, db:
            db.execute("PRAGMA cache_size = -100000")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            version, owner = (
                db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("user_version", "application_id")
            )
            if owner != APPLICATION_ID and (
                not write or db.execute("SELECT 1 FROM sqlite_schema").fetchone()
            ):
                raise InputError(path, "is not a cbr-yolo herd database")
            if version > len(MIGRATIONS):
                raise InputError(path, "was written by a newer release: upgrade cbr-yolo to open it")
            for number, migration in enumerate(MIGRATIONS[version:], start=version + 1):
                stamps = f"PRAGMA user_version = {number}", f"PRAGMA application_id = {APPLICATION_ID}"
                for statement in (*migration.split(";"), *stamps):
                    db.execute(statement)
            yield db
    except sqlite3.Error as error:
        raise InputError(path, f"cannot be used as a herd database: {error}") from error


def setting(db: sqlite3.Connection, name: str, value: object = None) -> str | None:
    """Read a setting that the file remembers, after storing `value` if one is given."""
    if value is not None:
        db.execute(
            "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2",
            (name, str(value)),
        )
    return next((text for (text,) in db.execute("SELECT value FROM settings WHERE name = ?", [name])), None)


def farm_zone(path: str | Path, timezone: str | None) -> ZoneInfo | None:
    """The zone that is given, or else the one that an earlier import gave, or else the machine's."""
    if timezone is None and Path(path).is_file():
        with open_herd(path, write=True) as db:
            timezone = setting(db, "timezone")
    return parse_zone(timezone)


def row_id(db: sqlite3.Connection, table: str, key: dict[str, object], **rest: object) -> int:
    """The id of the row of `sources` or `raters` with that key, which is added if it is new."""
    values = {**key, **rest}
    db.execute(
        f"INSERT OR IGNORE INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})",
        [*values.values()],
    )
    return int(
        db.execute(
            f"SELECT id FROM {table} WHERE {' AND '.join(f'{name} = ?' for name in key)}", [*key.values()]
        ).fetchone()[0]
    )


def day_number(day: date) -> int:
    """As the database stores it."""
    return (day - EPOCH).days


def day_of(number: float) -> date:
    """The reverse of `day_number`."""
    return EPOCH + timedelta(days=int(number))


def check_target(out: Path, db: str | Path) -> None:
    """Refuse to write a report or an export over the database itself, or over a folder."""
    if out.is_dir() or (out.exists() and Path(db).exists() and out.samefile(db)):
        raise InputError(out, "--out must name a file, and not the database")
