import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from pathlib import Path

import openpyxl
import pytest

from cbr_yolo.errors import InputError
from cbr_yolo.herd.alerts import herd_alerts
from cbr_yolo.herd.cows import tag_number
from cbr_yolo.herd.database import day_number
from cbr_yolo.herd.imports import import_table


def test_the_example_files_give_their_stated_results(shared, db, ask):
    inputs = shared.parent / "inputs"
    import_table("reads", inputs / "reads-semicolon.csv", db, timezone="Europe/Berlin")
    import_table("cows", inputs / "cows-dairycomp.csv", db)
    import_table("scores", inputs / "scores-decimal-comma.csv", db)
    cows = ask(
        "SELECT name, tag, day FROM cows JOIN tags ON tags.cow = id LEFT JOIN "
        "calvings ON calvings.cow = id ORDER BY name"
    )
    assert (cows[0], cows[2][::2], len(cows)) == (
        ("1207", "982000411220017", day_number(date(2026, 11, 14))),
        ("1402", None),
        3,
    )
    assert ask("SELECT count(*), count(DISTINCT tag), min(at) FROM reads") == [
        (3, 2, datetime(2026, 12, 28, 4, 41, 7, tzinfo=UTC).timestamp())
    ]
    (alert,) = [one for one in herd_alerts(db).alerts if one.kind != "not seen lately"]
    assert (alert.cow, alert.kind, alert.evidence[:9]) == ("1207", "loss since calving", "lost 0.75")
    before = db.read_bytes()
    with pytest.raises(InputError, match=r"row 2: tag '9.82E\+14' was rounded"):
        import_table("reads", inputs / "reads-damaged.csv", db)
    for kind, name in (
        ("cows", "cows-dairycomp"),
        ("reads", "reads-semicolon"),
        ("scores", "scores-decimal-comma"),
    ):
        assert import_table(kind, inputs / f"{name}.csv", db).new == 0
    assert db.read_bytes() == before


def test_a_real_herd_imports_whole_with_its_same_day_repeats(shared, db, ask):
    for _ in range(2):
        import_table("scores", shared / "herd-scores/scores.csv", db)
    assert ask("SELECT count(*), count(DISTINCT cow) FROM scores") == [(1285, 1025)]


@pytest.mark.parametrize(
    "text", ["982 000001088420", "0982 000001088420", "LA 982 000001088420", "1000000982000001088420"]
)
def test_readers_spellings_are_one_tag(text):
    assert (tag_number(text), tag_number("3E7.1CBE991A14")) == ("982000001088420", "999123456789012")


def test_excel_cells_and_other_headers(db, ask, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["Scoring"],
        [],
        ["Tier", "EID", "Date", "Note"],
        [42.0, 982000411220017, datetime(2026, 3, 4), 6],
    ):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    import_table("scores", tmp_path / "a.xlsx", db, columns={"cow": "Tier", "bcs": "Note"}, scale="1-9")
    assert ask(
        "SELECT name, tag, day, bcs, original, scale FROM scores JOIN cows "
        "ON id = scores.cow JOIN tags USING (cow)"
    ) == [("42", "982000411220017", day_number(date(2026, 3, 4)), 3.5, 6, "1-9")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("7,2026-03-04,7", "row 3: bcs '7' is off the scale of 1 to 5: add --scale 1-9"),
        ("7,03/04/26,3", "row 3: date '03/04/26' could be day-first or month-first: add --dates"),
        ("7,2026-03-04,3,5", "row 3 has more cells"),
        (",2026-03-04,3", "row 3: cow is empty"),
        ("7,,3", "row 3: date is missing"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_made(load, db, row, message):
    with pytest.raises(InputError, match=message):
        load("scores", f"cow,date,bcs\n6,2026-03-04,3\n{row}\n")
    assert not db.exists()


def test_a_tag_cannot_move_to_another_cow_and_the_import_is_undone(load, ask):
    load("cows", "id,eid\n1,982000411220017\n")
    with pytest.raises(InputError, match=r"row 3: .* already belongs to cow 1"):
        load("cows", "id,eid\n2,\n3,982000411220017\n")
    assert ask("SELECT name FROM cows") == [("1",)]


@pytest.mark.parametrize(
    ("pragma", "message"), [("user_version = 99", "newer release"), ("application_id = 1", "not a cbr-yolo")]
)
def test_a_database_that_is_not_ours_to_change_is_left_untouched(load, db, ask, pragma, message):
    load("cows", "id\n1\n")
    ask(f"PRAGMA {pragma}")
    before = db.read_bytes()
    with pytest.raises(InputError, match=message):
        load("cows", "id\n2\n")
    assert db.read_bytes() == before


def many_scores(path, first_cow, cows):
    path.write_text(
        "cow,date,bcs\n"
        + "".join(f"{first_cow + c},2026-01-{d:02},3\n" for c in range(cows) for d in range(1, 31))
    )
    return path


def test_a_killed_import_leaves_all_or_nothing(load, db, ask, tmp_path):
    load("scores", "cow,date,bcs\n1,2026-01-01,3\n")
    file, journal = many_scores(tmp_path / "big.csv", 10, 8000), Path(f"{db}-journal")
    for delay_s in (0, 0.15):
        child = subprocess.Popen(
            [Path(sys.executable).with_name("cbr-yolo"), "herd", "import", "scores", file, "--db", db]
        )
        while not journal.exists() and child.poll() is None:
            time.sleep(0.002)
        time.sleep(delay_s)
        child.kill()
        child.wait()
        assert ask("SELECT count(*), (SELECT count(*) FROM cows) FROM scores") in (
            [(1, 1)],
            [(240_001, 8001)],
        )
        assert ask("PRAGMA integrity_check") == [("ok",)]
        journal.unlink(missing_ok=True)


def test_two_writers_lose_nothing(command, db, ask, tmp_path):
    files = [many_scores(tmp_path / f"{n}.csv", 1 + 2000 * n, 2000) for n in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda file: command("cbr-yolo", "herd", "import", "scores", file, "--db", db), files))
    assert ask("SELECT count(*), count(DISTINCT cow) FROM scores") == [(180_000, 6000)]


def test_the_first_releases_database_opens(root, db):
    with sqlite3.connect(db) as connection:
        connection.executescript((root / "tests/stored/herd-1.sql").read_text())
    connection.close()
    assert [(one.cow, one.kind) for one in herd_alerts(db).alerts] == [
        ("7", "too thin"),
        ("7", "loss since calving"),
    ]
