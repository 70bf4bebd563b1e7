import json
import shutil
import sqlite3
from datetime import datetime

import numpy as np
import pytest

from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.errors import InputError
from cbr_yolo.herd.runs import add_run
from cbr_yolo.media.photos import write_photo
from cbr_yolo.media.video import Video


def one_lying(time_s):
    return [("lying", 40, 40)]


def herd(time_s):
    """The second cow looks as if she walks, and stays put. The third looks still, and walks for 10 s."""
    return [
        ("lying" if time_s < 25 else "standing", 40, 20),
        ("eating" if time_s < 15 and time_s != 7 else "walking", 400, 20),
        ("standing", 500 - 40 * np.clip(time_s - 10, 0, 10), 240),
    ]


def seconds(table, source="pen.mp4"):
    return {
        row["behavior"]: row["cow_seconds"] and float(row["cow_seconds"])
        for row in table("budget.csv")
        if row["source"] == source
    }


@pytest.mark.parametrize("every_s", [0.2, 0.5, 1.0])
def test_bouts_and_budget_match_the_script(film, blocks, table, tmp_path, every_s):
    run = analyze_behavior(film(herd), tmp_path / "out", weights=blocks(), every_s=every_s)
    bouts = table("bouts.csv")
    assert [(row["track"], row["behavior"], row["complete"]) for row in bouts] == [
        *(
            ("1", "lying", "false"),
            ("1", "standing", "false"),
            ("2", "eating", "false"),
            ("2", "standing", "false"),
        ),
        *(("3", "standing", "false"), ("3", "walking", "true"), ("3", "standing", "false")),
    ]
    assert [float(row["end_s"]) for row in bouts[:4]] == [25, 40, 15, 40]
    # Speed is measured over a second either side, which blurs the ends of a walk.
    assert (float(bouts[5]["start_s"]), float(bouts[5]["end_s"])) == pytest.approx((10, 20), abs=1)
    walked_s = float(bouts[5]["duration_s"])
    assert seconds(table) == pytest.approx(
        {"lying": 25, "eating": 15, "walking": walked_s, "standing": 80 - walked_s}
    )
    assert run.budget.shares["lying"] == pytest.approx(25 / 120)
    assert len(table("samples.csv")) == 40 / every_s
    assert [table("tracks.csv")[0][key] for key in ("x1", "y1", "x2", "y2")] == [
        "40.0",
        "20.0",
        "140.0",
        "80.0",
    ]
    assert run.notes == []


def test_a_gap_is_not_counted_and_the_clock_runs_through_it(film, blocks, table, tmp_path):
    video = film(one_lying, without=(10, 30))
    analyze_behavior(
        video, tmp_path / "out", weights=blocks(), start=datetime(2026, 7, 1, 6), timezone="Europe/Paris"
    )
    assert seconds(table)["lying"] == pytest.approx(20)
    assert [(row["start_s"], row["end_s"]) for row in table("bouts.csv")] == [
        ("0.000", "10.000"),
        ("30.000", "40.000"),
    ]
    assert table("samples.csv")[20]["clock"] == "2026-07-01T06:00:30.000+02:00"


def test_zones_leave_out_the_neighbors_and_decide_who_eats(film, blocks, table, tmp_path):
    (tmp_path / "zones.yaml").write_text(
        "Pen: [[0, 0], [320, 0], [320, 360], [0, 360]]\nfeed: [[0, 0], [1, 0], [1, .1], [0, .1]]"
    )
    cows = [("standing", 20, 20), ("lying", 160, 20), ("eating", 20, 200), ("lying", 400, 200)]
    analyze_behavior(
        film(lambda t: cows, 5), tmp_path / "out", weights=blocks(), zones=tmp_path / "zones.yaml"
    )
    assert [(row["behavior"], row["x1"]) for row in table("tracks.csv")[:3]] == [
        ("eating", "20.0"),
        ("standing", "20.0"),
        ("lying", "160.0"),
    ]
    assert seconds(table) == pytest.approx({"standing": 5, "walking": 0, "eating": 5, "lying": 5})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pen: [[0, 0], [700, 0], [700, 300]]", r"\(700, \d+\), outside the 640x360 frame"),
        ("pen: [[0, 0], [5, 5], [9, 9]]", "enclose an area"),
        ("pen: 7", "not a list of"),
        ("water: [[0, 0], [9, 0], [9, 9]]", "unknown zone"),
        ("pen: [", "not valid YAML at line 1"),
        ("", "expected lines of"),
    ],
)
def test_bad_zones_are_refused_before_anything_is_written(film, blocks, tmp_path, text, cause):
    (tmp_path / "zones.yaml").write_text(text)
    with pytest.raises(InputError, match=f"zones.yaml: .*{cause}"):
        analyze_behavior(
            film(one_lying, 2), tmp_path / "out", weights=blocks(), zones=tmp_path / "zones.yaml"
        )
    assert not (tmp_path / "out").exists()


def test_classes_map_by_name(film, blocks, table, tmp_path):
    detector = blocks(["Lying down", "drinking", "Stand"], reads=["lying", "eating", "standing"])
    analyze_behavior(film(herd, 20), tmp_path / "out", weights=detector)
    row = table("samples.csv")[4]
    assert [row[name] for name in ("standing", "walking", "eating", "lying", "drinking")] == [
        "1",
        "",
        "",
        "1",
        "1",
    ]
    assert seconds(table)["walking"] == seconds(table)["eating"] == ""
    with pytest.raises(InputError, match="has no behavior classes"):
        analyze_behavior(tmp_path / "pen.mp4", tmp_path / "other", weights=blocks(["person", "cow"]))


def test_a_kind_of_lying_counts_as_lying_once_and_does_not_end_her_bout(film, blocks, table, tmp_path):
    detector = blocks(["standing", "lying", "Lying ruminating"], reads=["standing", "lying", "eating"])
    video = film(lambda t: [("eating" if 10 <= t < 20 else "lying", 40, 40), ("standing", 300, 40)], 30)
    run = analyze_behavior(video, tmp_path / "out", weights=detector, start=datetime(2026, 7, 1, 6))
    shares = {"standing": 0.5, "lying": 0.5, "Lying ruminating": 1 / 6}
    assert run.budget.shares == pytest.approx(shares)
    hourly = {row["behavior"]: float(row["share"]) for row in table("hours.csv") if row["share"]}
    assert hourly == pytest.approx(shares, abs=1e-4)
    assert [(row["behavior"], row["duration_s"]) for row in table("bouts.csv") if row["track"] == "1"] == [
        ("lying", "30.000"),
        ("Lying ruminating", "10.000"),
    ]
    add_run(tmp_path / "out", tmp_path / "herd.db")
    stored = sqlite3.connect(tmp_path / "herd.db").execute("SELECT cow_s, lying_s FROM pen_hours").fetchall()
    assert stored == [pytest.approx((60, 30))]


def test_no_cows_gives_no_percentages(film, blocks, table, tmp_path):
    run = analyze_behavior(film(lambda t: [], 3), tmp_path / "out", weights=blocks())
    assert run.budget.shares is None
    assert "no cows were found" in run.notes[0]
    assert {row["share"] for row in table("budget.csv")} == {""}
    assert "%" not in run.report.read_text().split("</style>")[1]


def test_photos_are_counted_and_add_no_time(film, blocks, table, tmp_path):
    film(one_lying, 4, "in/pen.mp4")
    write_photo(
        tmp_path / "in/2024-01-12-03-45-05.png",
        np.pad(np.full((60, 100, 3), (0, 255, 0), np.uint8), ((9, 9), (9, 9), (0, 0))),
    )
    run = analyze_behavior(tmp_path / "in", tmp_path / "out", weights=blocks(), timezone="UTC", annotate=True)
    photo = table("samples.csv")[0]
    assert (photo["eating"], photo["clock"], photo["duration_s"]) == (
        "1",
        "2024-01-12T03:45:05.000+00:00",
        "",
    )
    assert (run.budget.shares["lying"], run.sections[1].budget.shares["eating"]) == (1, 1)
    assert (tmp_path / "out/annotated/2024-01-12-03-45-05.png.jpg").exists()
    assert [t for t, _ in Video(tmp_path / "out/annotated/pen.mp4").sample(0.01, 64)] == list(
        np.arange(8) / 2
    )


def test_a_second_run_extends_the_first_and_other_settings_are_refused(film, blocks, table, tmp_path):
    first, second, detector = film(one_lying, 4, "in/a.mp4"), film(one_lying, 6, "in/b.mp4"), blocks()
    analyze_behavior(first, tmp_path / "out", weights=detector)
    run = analyze_behavior(second, tmp_path / "out", weights=detector)
    assert (detector.calls, run.budget.observed_s) == (2, pytest.approx(10))
    assert "Its results are kept" in run.notes[-1]

    shutil.move(tmp_path / "in", tmp_path / "moved")
    run = analyze_behavior(tmp_path / "moved", tmp_path / "out", weights=detector)
    assert (detector.calls, run.budget.observed_s) == (2, pytest.approx(10))

    before = table("samples.csv")
    with pytest.raises(InputError, match="earlier run with a different every_s"):
        analyze_behavior(tmp_path / "moved", tmp_path / "out", weights=detector, every_s=1)
    assert table("samples.csv") == before


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("samples.csv", "mine", "did not write"), ("run.json", '{"format": 99}', "newer release")],
)
def test_someone_elses_files_are_left_alone(film, blocks, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        analyze_behavior(film(one_lying, 1), tmp_path, weights=blocks())
    assert (tmp_path / name).read_text() == text


def test_a_bad_file_does_not_stop_the_batch(film, blocks, tmp_path):
    film(one_lying, 2, "in/b.mp4")
    (tmp_path / "in/a.mp4").touch()
    run = analyze_behavior(tmp_path / "in", tmp_path / "out", weights=blocks())
    assert run.budget.observed_s == pytest.approx(2)
    assert json.loads((tmp_path / "out/run.json").read_text())["skipped"] == [
        {"file": str(tmp_path / "in/a.mp4"), "cause": "the file is empty"}
    ]


@pytest.mark.parametrize(
    ("cows_at", "confidence", "head_count", "poor"),
    [
        (herd, 0.9, 3, set()),
        (herd, 0.9, 8, {"head count"}),
        (herd, 0.4, None, {"confidence", "doubt"}),
        (lambda t: one_lying(t) if t % 2 < 1.5 else [], 0.9, None, {"flicker"}),
        (lambda t: [("lying", 40 + 200 * (t // 3 % 3), 40)] if t % 3 < 2 else [], 0.9, None, {"jumps"}),
    ],
)
def test_the_evidence_says_when_to_adapt(film, blocks, tmp_path, cows_at, confidence, head_count, poor):
    run = analyze_behavior(
        film(cows_at, 20), tmp_path / "out", weights=blocks(confidence=confidence), head_count=head_count
    )
    assert {sign.name for sign in run.sections[0].signs if not sign.fine} == poor
    assert ("cbr-yolo adapt" in run.report.read_text()) == bool(poor)
