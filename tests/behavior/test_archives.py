import errno
import os
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest

from cbr_yolo.behavior import sampling
from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.herd.runs import add_run
from cbr_yolo.media.cameras import camera_of, named_start
from cbr_yolo.media.photos import write_photo
from cbr_yolo.runs import batch
from cbr_yolo.runs.folder import RunFolder

TABLES = ("samples.csv", "tracks.csv", "bouts.csv", "budget.csv", "hours.csv")


def lying(time_s):
    return [("lying", 40, 40)]


def test_a_recorders_files_are_one_timeline_for_each_camera(film, blocks, table, tmp_path):
    for name in ("ch1_20260301065930", "ch1_20260301065945", "ch1_20260301070030", "ch2_20260301065930"):
        film(lying, 20, f"in/{name}.mp4")
    run = analyze_behavior(tmp_path / "in", tmp_path / "out", weights=blocks(), timezone="Europe/Dublin")
    assert [(section.name, section.budget.observed_s) for section in run.sections] == [
        ("ch1", 55),
        ("ch2_20260301065930.mp4", 20),
    ]
    assert [(row["duration_s"], row["clock"][11:19]) for row in table("gaps.csv")] == [("25.000", "07:00:05")]
    assert [row["duration_s"] for row in table("bouts.csv") if row["camera"] == "ch1"] == ["35.000", "20.000"]
    hours = [
        (row["start"][11:16], row["cow_seconds"]) for row in table("hours.csv") if row["behavior"] == "lying"
    ]
    assert hours == [("06:00", "30.0"), ("07:00", "25.0"), ("06:00", "20.0")]
    assert next(row["time_s"] for row in table("samples.csv") if "5945" in row["source"]) == "5.000"

    add_run(tmp_path / "out", tmp_path / "herd.db", pen="3")
    assert sqlite3.connect(tmp_path / "herd.db").execute("SELECT sum(lying_s) FROM pen_hours").fetchone()[
        0
    ] == pytest.approx(75)


def test_the_repeated_hour_counts_twice(film, blocks, table, tmp_path):
    for age, name in enumerate(["20261025013002", "20261025013000"]):
        os.utime(film(lying, 10, f"in/ch1_{name}.mp4"), (age, age))
    run = analyze_behavior(tmp_path / "in", tmp_path / "out", weights=blocks(), timezone="Europe/Dublin")
    assert run.budget.observed_s == pytest.approx(20)
    assert [row["clock"][11:] for row in table("samples.csv")[::20]] == [
        "01:30:02.000+01:00",
        "01:30:00.000+00:00",
    ]


def test_timed_stills_stand_for_their_interval(blocks, table, tmp_path):
    for minute in (0, 5, 10, 15, 40, 45):
        image = np.zeros((90, 160, 3), np.uint8)
        image[20:50, 20:80, 2 if minute < 20 else 0] = 255
        write_photo(tmp_path / f"in/2026-03-01-06-{minute:02}-00.png", image)
    run = analyze_behavior(tmp_path / "in", tmp_path / "out", weights=blocks())
    assert (run.budget.cow_seconds["lying"], run.budget.cow_seconds["standing"]) == (1200, 600)
    assert [row["duration_s"] for row in table("gaps.csv")] == ["1200.000"] and not table("bouts.csv")


def test_dahuas_folders_give_the_time_and_the_camera():
    paths = [
        Path(f"/nvr/2026-03-0{day}/001/dav/{hour}/{hour}.00.01-{hour}.59.00[R][0@0][0].dav")
        for day, hour in ((1, 10), (2, 11))
    ]
    assert {camera_of(path) for path in paths} == {Path("/nvr/001/dav")} and str(
        named_start(paths[1])
    ) == "2026-03-02 11:00:01"


def test_a_long_archive_is_sampled_sparsely_and_says_what_that_leaves_out(
    film, blocks, table, tmp_path, monkeypatch
):
    monkeypatch.setattr(sampling, "DAY_S", 100)
    said = []
    run = analyze_behavior(
        film(lambda t: [("walking", 40, 40)], 130), tmp_path / "out", weights=blocks(), announce=said.append
    )
    assert [(row["standing"], row["walking"]) for row in table("samples.csv")] == [("1", "")] * 3
    assert "longer than a day" in run.notes[-1] and "2 min 10 s of video" in said[0]


def test_a_run_stopped_inside_a_file_resumes_there_with_the_same_rows(film, blocks, tmp_path, monkeypatch):
    video, whole = film(lambda t: [("standing", 4 * t, 40), ("lying", 300, 200)], 100), blocks()
    analyze_behavior(video, tmp_path / "whole", weights=whole)
    monkeypatch.setattr(batch, "KEEP_EVERY_S", 0)
    keep, calls = RunFolder.keep_parts, []

    def fill_the_disk(folder, mark, first, parts):
        calls.append(first)
        if len(calls) % 2 == 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        keep(folder, mark, first, parts)

    monkeypatch.setattr(RunFolder, "keep_parts", fill_the_disk)
    for _ in range(3):
        with pytest.raises(OSError, match="No space"):
            analyze_behavior(video, tmp_path / "out", weights=blocks())
    analyze_behavior(video, tmp_path / "out", weights=(last := blocks()))
    assert (last.calls, whole.calls) == (50, 200)
    assert all(
        (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes() for name in TABLES
    )


def test_awkward_paths_and_stray_files(film, blocks, table, tmp_path):
    folder = tmp_path / "Pré [1] 牛舍 (copy)"
    for pen in ("a", "b"):
        (folder / pen).mkdir(parents=True)
        shutil.copy(film(lying, 2), folder / pen / "pen %d:1.MP4")
        for stray in ("Thumbs.db", "._pen.MP4"):
            (folder / pen / stray).write_text("?")
        (folder / pen).chmod(0o555)
    before = sorted(folder.rglob("*"))
    run = analyze_behavior(folder, tmp_path / "out", weights=blocks(), annotate=True)
    assert ([section.name for section in run.sections], run.skipped) == (
        ["a/pen %d:1.MP4", "b/pen %d:1.MP4"],
        [],
    )
    assert sorted(folder.rglob("*")) == before


def test_the_first_releases_run_folder_opens(root, film, blocks, table, tmp_path):
    shutil.copytree(root / "tests/stored/behavior-1", tmp_path / "out")
    assert add_run(tmp_path / "out", tmp_path / "herd.db").new == 1
    run = analyze_behavior(film(lying, 2), tmp_path / "out", weights=blocks(), timezone="UTC")
    assert run.budget.cow_seconds == pytest.approx({"standing": 0, "walking": 0, "eating": 3, "lying": 2})
