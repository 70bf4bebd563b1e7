import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from cbr_yolo.behavior import run as behavior
from cbr_yolo.behavior.check import Comparison, compare, files_to_check
from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.writer import write_video
from cbr_yolo.simulate.pen import DEMO_PEN

FOUR = [("lying", 20, 20), ("standing", 200, 20), ("standing", 20, 200), ("standing", 200, 200)]


def test_a_second_look_is_compared_cow_by_cow():
    second = Detections(np.array([[0, 0, 10, 10], [2, 0, 12, 10], [50, 0, 60, 10.0]]), np.ones((3, 1)))
    assert compare(np.array([[1, 0, 11, 10], [90, 0, 99, 10.0]]), second) == Comparison(2, 1, 3, 1)


def test_a_few_files_of_each_camera_are_checked(tmp_path):
    files = [tmp_path / f"ch{n}_202603010{hour}0000.mp4" for n in (1, 2) for hour in range(10)]
    checked = files_to_check([*files, tmp_path / "loose.mp4"])
    assert sorted(path.name[:3] for path in checked) == ["ch1"] * 4 + ["ch2"] * 4 + ["loo"]


@pytest.mark.parametrize(("sees", "pen", "fails"), [(4, None, False), (1, None, True), (2, 180, False)])
def test_a_model_that_misses_cows_with_confidence_gets_no_headline(
    film, blocks, page, tmp_path, monkeypatch, sees, pen, fails
):
    class Partial(blocks):
        def __call__(self, image, least=0.1):
            return super().__call__(image)[:sees]

    monkeypatch.setattr(behavior, "second_look", lambda detector: blocks())
    (tmp_path / "zones.yaml").write_text(f"pen: [[0, 0], [640, 0], [640, {pen or 360}], [0, {pen or 360}]]")
    run = analyze_behavior(
        film(lambda t: FOUR, 4), tmp_path / "out", weights=Partial(), zones=tmp_path / "zones.yaml"
    )
    assert run.beyond_model == fails
    assert json.loads((tmp_path / "out/run.json").read_text())["evidence"]["pen.mp4"]["beyond_model"] == fails
    page.goto(run.report.as_uri())
    text = page.inner_text("body")
    assert ("misses about 8 cows in 10" in text, "%" in text) == (fails, not fails)


def test_a_folder_of_0_2_1_grows_under_the_new_default_and_keeps_its_rows(root, rows, tmp_path):
    out, footage = shutil.copytree(root / "tests/stored/behavior-0.2.1", tmp_path / "out"), tmp_path / "in"
    footage.mkdir()
    shutil.copy(root / "tests/stored/pen_20260301063000.mp4", footage)
    counted = ("source", "standing", "walking", "eating", "lying", "clock")
    before = [[row[name] for name in counted] for row in rows(out / "samples.csv")]
    for minute in (1, 2):
        write_video(
            footage / f"pen_20260301063{minute}00.mp4",
            replace(DEMO_PEN, length_s=minute, size=(480, 270)).frames(2),
            2,
        )
        run = analyze_behavior(footage, out, timezone="UTC")
    after = [[row[name] for name in counted] for row in rows(out / "samples.csv")]
    assert after[:2] == before and len(after) == 8
    models = [source["model"] for source in json.loads((out / "run.json").read_text())["sources"]]
    assert models[0] is None and models[1] == models[2] is not None
    assert "pen_20260301063000.mp4: analyzed with an earlier release's model" in " ".join(run.notes)
