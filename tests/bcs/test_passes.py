import itertools
import json
import math
import sys
from datetime import datetime, timedelta
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbr_yolo.bcs import video as bcs_video
from cbr_yolo.bcs.crops import CROP_PX, crop_rump
from cbr_yolo.bcs.images import score_images
from cbr_yolo.bcs.passes import PassFinder
from cbr_yolo.bcs.views import Crop
from cbr_yolo.data.detections import Detections
from cbr_yolo.data.scored import read_scored
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import read_photo, write_photo
from cbr_yolo.media.video import Video
from cbr_yolo.media.writer import write_video
from cbr_yolo.runs import batch
from cbr_yolo.runtime.load import load_detector
from cbr_yolo.simulate.race import line_up, race_frames, race_photo


@given(st.floats(60, 200), st.floats(0, 6.3), st.floats(300, 700))
def test_a_crop_holds_the_hooks_and_pins_whichever_way_she_faces(side, heading, x):
    image, turn = np.zeros((700, 1000, 3), np.uint8), np.exp(1j * heading)
    marks = np.array([0.85 + 0.67j, 0.85 - 0.67j, -0.3 + 0.25j, -0.3 - 0.25j]) * turn
    for mark in marks * side + complex(x, 350):
        cv2.circle(image, (round(mark.real), round(mark.imag)), 4, (255, 0, 0), -1)
    crop = crop_rump(image, np.array([x, 350, x, 350]) + np.array([-1, -1, 1, 1]) * side / 2)
    places = (marks / 2.8 + 0.5 + 0.5j) * CROP_PX
    assert (crop[places.imag.astype(int), places.real.astype(int), 0] > 200).all()


def test_a_poor_view_says_why():
    image, box = race_photo(1, 3)
    views = [
        (image, box),
        (cv2.blur(image, (25, 1)), box),
        (image[:, : int(box[2]) - 40], box),
        (image, box / 8),
    ]
    assert [Crop.of(*view).status for view in views] == ["ok", "blurred", "cut off", "too small"]


def test_twenty_cows_are_twenty_passes_without_torch(command, root, race, rows, tmp_path):
    video, walkers = race
    script = (
        "import runpy, sys, atexit; atexit.register(lambda: print('torch' in sys.modules)); "
        f"runpy.run_path({str(root / 'tools/bcs_from_video.py')!r}, run_name='__main__')"
    )
    assert command("python", "-c", script, video, "--out", tmp_path, "--timezone", "UTC").stdout.endswith(
        "False\n"
    )
    passes = rows(tmp_path / "passes.csv")
    assert len(passes) == 20 and {(row["bcs"], row["status"]) for row in passes} == {("", "no scorer")}
    assert all(
        float(row["start_s"]) < one.middle_s < float(row["end_s"])
        for row, one in zip(passes, walkers, strict=True)
    )
    assert passes[0]["clock"].startswith("2026-03-01T06:30:0") and read_photo(
        tmp_path / passes[0]["crop"]
    ).shape == (320, 320, 3)


@pytest.mark.parametrize(("late_s", "counts"), [(0, [2, 0, 1]), (60, [2, 1, 2])])
def test_a_cow_is_one_pass_across_files_that_follow_each_other(late_s, counts, tmp_path):
    walkers = line_up(3, 1)
    frames, cut_s = list(race_frames(walkers, 5)), math.ceil(walkers[1].middle_s)  # she stops there
    for number, (a, b) in enumerate(itertools.pairwise([0, cut_s, cut_s + 2, math.inf])):
        began = datetime(2026, 3, 1, 6) + timedelta(seconds=a + number * late_s)
        part = [(time_s - a, image) for time_s, image in frames if a <= time_s + 0.01 < b]
        write_video(tmp_path / f"race_{began:%Y%m%d_%H%M%S}.mp4", part, 5)
    found = bcs_video.score_video(files := sorted(tmp_path.iterdir()), tmp_path / "out").findings
    assert [sum(one.source == file.name for one in found) for file in files] == counts
    assert (found[1].end_s > cut_s + 2) == (not late_s)


def test_three_real_cows_are_three_passes(shared, tmp_path):
    found = bcs_video.score_video(shared / "race-video", tmp_path).findings
    assert [
        int(np.searchsorted([11.25, 22.75], (one.start_s, one.end_s), "right").sum()) for one in found
    ] == [0, 2, 4]
    assert {one.score.status for one in found} == {"no scorer"}


@pytest.mark.parametrize(("order", "turns"), [((1, 0, 2), 1), ((2, 1, 0), 3)])
def test_a_real_cow_is_not_joined_to_the_neck_of_the_next(order, turns, shared, tmp_path):
    frames = [image for _, image in Video(shared / "race-video/three-cows.mp4").sample(0.25, 848)]
    cows = [[frames[:45], frames[45:91], frames[91:]][number] for number in order]
    turned = (np.rot90(image, turns).copy() for image in itertools.chain(*cows))
    write_video(tmp_path / "a.mp4", zip(itertools.count(0, 0.25), turned), 4)
    found = bcs_video.score_video(tmp_path / "a.mp4", tmp_path / "out").findings
    cuts_s = np.cumsum([len(cow) / 4 for cow in cows])
    assert [np.searchsorted(cuts_s, (one.start_s, one.end_s), "right").tolist() for one in found] == [
        [n, n] for n in range(3)
    ]


def steady(count, x, y, confidence=0.95, middle=(0, -80)):
    """Frames with one box of 50 px, and where its cow's middle lies from it."""
    return [[(x, y, confidence, x + middle[0], y + middle[1])]] * count


def together(first, second):
    return [mine + theirs for mine, theirs in zip(first, second, strict=True)]


@pytest.mark.parametrize(
    ("scene", "spans_s"),
    [
        pytest.param(
            steady(8, 200, 280)
            + steady(3, 120, 200, 0.4, (80, 0))
            + steady(3, 200, 120, 0.2, (0, 80))
            + steady(8, 300, 200, 0.95, (-80, 0)),
            [(0, 5.25)],
            id="she spins, and is seen only faintly",
        ),
        pytest.param(
            steady(8, 200, 280)
            + together(steady(1, 200, 280), steady(1, 200, 120, 0.93, (0, 80)))
            + steady(8, 200, 120, 0.95, (0, 80))
            + steady(8, 200, 280),
            [(0, 6)],
            id="her neck looks like a tail too",
        ),
        pytest.param(
            steady(8, 200, 120) + [[]] * 2 + steady(1, 200, 170, 0.4, (0, 80)) + steady(8, 200, 330),
            [(0, 1.75), (2.75, 4.5)],
            id="the next cow's head comes where her tail was",
        ),
    ],
)
def test_boxes_are_one_cows_if_they_share_her_middle(scene, spans_s, monkeypatch):
    image, finder, passes = race_photo(1, 3, (448, 448))[0], PassFinder(), []
    for number, tails in enumerate(scene):
        table = np.reshape(tails, (-1, 5))
        boxes = np.tile(table[:, :2], 2) + np.array([-25, -25, 25, 25])
        middles = dict(zip(map(tuple, boxes), table[:, 3:], strict=True))
        monkeypatch.setattr(finder, "_middle", lambda image, box, known=middles: known[tuple(box)])
        shot = SimpleNamespace(time_s=number / 4, pixels=lambda side_px: image)
        passes += finder.add(shot, image, Detections(boxes, table[:, 2:3]))
    assert [(one.start_s, one.end_s) for one in passes + finder.finish()] == spans_s


def test_an_empty_race_costs_one_look_and_a_stopped_run_resumes(race, tmp_path, monkeypatch):
    class Counting:
        def __init__(self, most=sys.maxsize):
            self.inner, self.calls, self.most = load_detector("tail"), 0, most
            self.card = self.inner.card

        def __call__(self, image):
            self.calls += 1
            if self.calls > self.most:
                raise KeyboardInterrupt
            return self.inner(image)

    empty, (cow, _) = race_photo(1, 3)[0] * 0 + 90, race_photo(1, 3)
    frames = [np.roll(cow, 20 * (n % 50) - 100, 1) if n % 50 < 10 else empty for n in range(150)]
    write_video(tmp_path / "a.mp4", ((n / 5, image) for n, image in enumerate(frames)), 5)
    monkeypatch.setattr(bcs_video, "PART_S", 5)
    monkeypatch.setattr("cbr_yolo.bcs.passes.LOST_S", 3)
    monkeypatch.setattr(batch, "KEEP_EVERY_S", 0)
    whole = bcs_video.score_video(tmp_path / "a.mp4", tmp_path / "whole", locator=(counting := Counting()))
    assert len(whole.findings) == 3 and counting.calls < 60
    with pytest.raises(KeyboardInterrupt):
        bcs_video.score_video(tmp_path / "a.mp4", tmp_path / "out", locator=Counting(counting.calls - 8))
    assert (
        bcs_video.score_video(tmp_path / "a.mp4", tmp_path / "out", locator=(rest := Counting())).findings
        == whole.findings
    )
    assert rest.calls < counting.calls / 2


@pytest.mark.parametrize(("score", "suffix"), [(score_images, "jpg"), (bcs_video.score_video, "mp4")])
def test_a_run_of_an_earlier_shipped_locator_takes_new_files(score, suffix, tmp_path):
    def run(number):
        if suffix == "jpg":
            write_photo(tmp_path / f"in/{number}.jpg", race_photo(number, 3)[0])
        else:
            write_video(tmp_path / f"in/{number}.mp4", race_frames(line_up(1, number), 5), 5)
        return score(tmp_path / "in", tmp_path / "out").findings

    def as_if_by(locator):
        facts = json.loads((manifest := tmp_path / "out/run.json").read_text())
        facts["settings"]["locator"] = locator
        manifest.write_text(json.dumps(facts))

    (tmp_path / "in").mkdir()
    [first] = run(1)
    as_if_by("0de090f5aab32526c8ac85005d582c6a61fab5350e7b413fa504476e1875ab8c")
    kept, added = run(2)
    assert kept == first and added.source == f"2.{suffix}"
    as_if_by("a stranger's")
    with pytest.raises(InputError, match="different locator"):
        run(3)


def test_a_vet_scores_by_keyboard_and_the_table_is_ready_to_train_on(page, tmp_path):
    for number in range(3):
        write_photo(tmp_path / f"in/<b>#{number}.jpg", race_photo(number, 3)[0])
    run = score_images(tmp_path / "in", tmp_path / "out")
    page.goto(run.scoring_page.as_uri())
    assert page.evaluate("document.images[0].naturalWidth") == 320 and "<b>#0.jpg" in page.inner_text(
        "#where"
    )
    for key in [
        "3",
        "2",
        "5",
        "Tab",
        "=",
        "1",
        "Enter",
        "9",
        "Enter",
        "Backspace",
        "Enter",
        "ArrowUp",
        "ArrowDown",
        "Enter",
    ]:
        page.keyboard.press(key)
    page.reload()
    with page.expect_download() as saved:
        page.click("#save")
    saved.value.save_as(tmp_path / "elsewhere/vet.csv")
    table = read_scored(tmp_path / "elsewhere/vet.csv").rows
    assert table.select("cow", "bcs", "is_crop", "size").rows() == [
        ("=1", 3.25, True, run.findings[0].size),
        (None, 2.75, True, run.findings[2].size),
    ]
