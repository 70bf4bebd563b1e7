import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from cbr_yolo.herd.alerts import herd_alerts
from cbr_yolo.herd.matching import match_passes
from cbr_yolo.herd.runs import add_run
from cbr_yolo.runs.files import write_csv

SCORER = {"name": "farm", "sha256": "a", "scores": [3.25, 4.25], "beats_median": True, "demo": False}


def milking(seed, cows=200, offset_s=90):
    """The passes, the reads and the cow of each read. Cow n is pass n."""
    rng = np.random.default_rng(seed)
    true_s = np.cumsum(1.5 + rng.exponential(6, cows))
    read = np.flatnonzero(rng.random(cows) > 0.1)
    reads_s, again = true_s[read] + offset_s + rng.normal(0, 0.3, len(read)), rng.random(len(read)) < 0.15
    repeats_s = reads_s[again] + rng.uniform(0.2, 2, again.sum())
    return true_s + rng.normal(0, 0.3, cows), np.r_[reads_s, repeats_s], np.r_[read, read[again]]


def test_twenty_milkings_with_a_wrong_clock():
    right = wrong = possible = 0
    for seed in range(20):
        passes_s, reads_s, cows = milking(seed)
        matches = match_passes(passes_s, reads_s, cows)
        matched = np.flatnonzero(matches.reads >= 0)
        agree = cows[matches.reads[matched]] == matched
        right, wrong, possible = right + agree.sum(), wrong + (~agree).sum(), possible + len(set(cows))
        assert matches.offset_s == pytest.approx(90, abs=0.2)
    assert right / possible >= 0.95 and wrong / possible < 0.005


def test_another_milkings_reads_match_nobody():
    for seed in range(10):
        assert (match_passes(milking(seed)[0], *milking(seed + 50)[1:]).reads < 0).all()


def test_a_few_passes_need_a_true_clock_and_one_clear_read():
    passes_s, cows = np.array([0, 20, 40.0]), np.arange(4)
    assert match_passes(passes_s, np.array([1, 19.5, 20.5, 42]), cows).reads.tolist() == [0, -1, 3]
    assert match_passes(passes_s, np.array([20, 60, 75, 90.0]), cows).reads.tolist() == [-1] * 3


@pytest.fixture
def run(tmp_path):
    def write(command, table, header, rows, paths):
        write_csv(tmp_path / "run" / table, header, rows)
        sources = [{"source": name, "path": path} for name, path in paths.items()]
        facts = {
            "format": 1,
            "command": command,
            "complete": True,
            "settings": {},
            "scorer": SCORER,
            "sources": sources,
        }
        (tmp_path / "run/run.json").write_text(json.dumps(facts))
        return tmp_path / "run"

    return write


@pytest.mark.parametrize("reads_first", [True, False])
def test_passes_find_their_cows_through_the_end_of_summer_time(run, load, db, ask, reads_first):
    zone, (passes_s, reads_s, cows) = ZoneInfo("Europe/Berlin"), milking(1)
    began = datetime.fromisoformat("2026-10-25T00:45:00Z")

    def clock(time_s):
        return (began + timedelta(seconds=time_s)).astimezone(zone)

    rows = [
        ("a.mp4", 3.5, "ok", f"crops/{n}.jpg", clock(time_s).isoformat()) for n, time_s in enumerate(passes_s)
    ]
    folder = run(
        "bcs video",
        "passes.csv",
        ("source", "bcs", "status", "crop", "clock"),
        rows,
        {"a.mp4": "/race/a.mp4"},
    )
    reads = "".join(
        f"{982000411220000 + cows[n]},{cows[n]},{clock(reads_s[n]):%d.%m.%Y,%T}\n" for n in reads_s.argsort()
    )
    steps = [
        lambda: load("reads", "EID,VID,Date,Time\n" + reads, timezone="Europe/Berlin"),
        lambda: add_run(folder, db),
    ]
    for step in steps if reads_first else steps[::-1]:
        step()
    pairs = ask(
        "SELECT passes.key, cows.name FROM scores JOIN passes ON passes.id "
        "= pass JOIN cows ON cows.id = scores.cow"
    )
    assert len(pairs) >= 0.95 * len(set(cows)) and sum(key != name for key, name in pairs) <= 1
    before = db.read_bytes()
    assert (add_run(folder, db).new, db.read_bytes()) == (0, before)
    assert "cannot show that a cow is too thin" in herd_alerts(db).notes[0]

    load("scores", "crop,cow,bcs,date\ncrops/5.jpg,Bella,,\n")
    assert ask(
        "SELECT name FROM scores JOIN passes ON passes.id = pass JOIN cows "
        "ON cows.id = scores.cow WHERE passes.key = '5'"
    ) == [("Bella",)]


def test_a_photos_cow_comes_from_its_file_or_its_folder(run, load, db, ask):
    load("cows", "id\nBella\n")
    names = [
        "1207/IMG_1.jpg",
        "2026/1311_left.jpg",
        "herd/bella.jpg",
        "herd/IMG_0042.jpg",
        "1207/1311.jpg",
        "herd/0001.jpg",
    ]
    rows = [
        (name, 3.5, "ok", f"crops/{n}.jpg", f"2026-05-0{n + 1}T10:00:00+00:00")
        for n, name in enumerate(names)
    ]
    add_run(
        run(
            "bcs images",
            "scores.csv",
            ("file", "bcs", "status", "crop", "clock"),
            rows,
            {n: f"/{n}" for n in names},
        ),
        db,
    )
    assert [
        name for (name,) in ask("SELECT name FROM passes LEFT JOIN cows ON cows.id = cow ORDER BY at")
    ] == ["1207", "1311", "Bella", None, None, None]
