"""The shipped weights, measured on real data."""

import zipfile

import numpy as np
import pytest

from cbr_yolo.adapt.clicks import Tally, tally
from cbr_yolo.adapt.labels import MarkedFrame
from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.boxes import iou
from cbr_yolo.data.detections import Detections
from cbr_yolo.data.yolo import read_dataset
from cbr_yolo.errors import InputError
from cbr_yolo.paths import WEIGHTS
from cbr_yolo.runtime.accurate import AccurateDetector
from cbr_yolo.runtime.detector import YoloDetector
from cbr_yolo.runtime.load import find_checkpoint, load_detector
from cbr_yolo.runtime.scoring import score_detector
from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.training.heads import torch_network
from cbr_yolo.training.torch_engine import TorchEngine


@pytest.mark.parametrize(("name", "precision"), [("cbr-yolo-fast", "int8"), ("cbr-yolo", "float32")])
def test_accuracy_is_what_the_card_says(shared, name, precision):
    photos, detector = read_dataset(shared / "behavior").splits["test"], load_detector(name)
    shipped = score_detector(detector, photos)["map50"]
    unquantized = score_detector(
        YoloDetector(detector.card, TorchEngine(find_checkpoint(name), "cpu")), photos
    )["map50"]
    assert detector.card.precision == precision
    assert shipped >= max(0.65, unquantized - 0.015)
    assert shipped == pytest.approx(detector.card.about["figures"]["test_as_shipped"]["map50"], abs=0.01)


def test_the_default_is_as_accurate_on_the_photos_as_its_card_says(shared):
    detector = load_detector()
    map50 = score_detector(detector, read_dataset(shared / "behavior").splits["test"])["map50"]
    assert map50 >= 0.74
    assert map50 == pytest.approx(detector.card.about["figures"]["test_as_shipped"]["map50"], abs=0.01)


@pytest.mark.parametrize(("clip", "lying"), [("resting.mp4", 4), ("on-their-feet.mp4", 1)])
def test_counts_and_postures_are_steady_in_a_barn(shared, tmp_path, clip, lying):
    run = analyze_behavior(shared / "barn-video" / clip, tmp_path, every_s=0.2)
    timeline = run.sections[0].timelines[0]
    assert np.mean(np.abs(timeline.cows - 5) <= 1) >= 0.95 and np.mean(timeline.cows == 5) > 0.5
    assert len(np.unique(timeline.sightings["track"])) <= 6 and not run.beyond_model
    assert sum(bout.label == 3 and bout.end_s - bout.start_s > 35 for bout in timeline.bouts) == lying
    assert (timeline.counts[timeline.observation.times_s >= 8, 3] == lying).all()


def test_it_finds_the_cows_of_real_barns(shared, rows, tmp_path):
    folder, total = shared / "barn-cameras", Tally()
    run = analyze_behavior(folder / "barns/test", tmp_path)
    for timeline in run.sections[0].timelines:
        cows = [row for row in rows(folder / "cows.csv") if row["file"] == f"barns/test/{timeline.source}"]
        points = np.array([(cow["x"], cow["y"]) for cow in cows], float) / timeline.observation.size
        behaviors = [cow["behavior"] if cow["behavior"] in BEHAVIORS else None for cow in cows]
        boxes = timeline.sightings["box"] / np.tile(timeline.observation.size, 2)
        found = Detections(boxes, np.eye(4)[timeline.sightings["label"]])
        total += tally(MarkedFrame(folder, points, behaviors), found, BEHAVIORS)
    assert total.found / total.cows > 0.8 and total.right / total.judged > 0.85 and not run.beyond_model


def test_the_check_fails_a_model_that_finds_a_third_of_a_pen(shared, tmp_path):
    still = shared / "barn-cameras/barns/test/beef-pen-2.jpg"
    run = analyze_behavior(still, tmp_path, weights="cbr-yolo")
    assert sum(run.budget.mean_counts.values()) < 15 / 2 and run.beyond_model


def test_the_float_encoder_that_a_gpu_runs_finds_the_same_cows():
    detector, image = load_detector(), next(DEMO_PEN.frames(1))[1]
    try:
        in_torch = AccurateDetector(detector.card, torch_network(WEIGHTS / "behavior", detector.card, "cpu"))
    except InputError as error:
        pytest.skip(str(error))
    overlaps = iou(detector(image).sure().boxes, in_torch(image).sure().boxes)
    assert overlaps.shape == (6, 6) and overlaps.max(1).min() > 0.85


def test_they_are_small_and_hold_no_path_or_git_detail():
    assert sum(file.stat().st_size for file in WEIGHTS.rglob("*.*")) < 60e6
    for name in ("cbr-yolo", "cbr-yolo-fast"):
        with zipfile.ZipFile(find_checkpoint(name)) as archive:
            pickled = archive.read(next(entry for entry in archive.namelist() if entry.endswith("data.pkl")))
        assert b"/" + name.encode() not in pickled
        assert b"commit" not in pickled
