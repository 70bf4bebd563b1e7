"""The shipped weights, measured on real data."""

import zipfile

import numpy as np
import pytest

from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.data.yolo import read_dataset
from cbr_yolo.paths import WEIGHTS
from cbr_yolo.runtime.detector import YoloDetector
from cbr_yolo.runtime.load import find_checkpoint, load_detector
from cbr_yolo.runtime.scoring import score_detector
from cbr_yolo.training.torch_engine import TorchEngine


@pytest.mark.parametrize(("name", "precision"), [("behavior", "int8"), ("cbr-yolo", "float32")])
def test_accuracy_is_what_the_card_says(shared, name, precision):
    photos, detector = read_dataset(shared / "behavior").splits["test"], load_detector(name)
    shipped = score_detector(detector, photos)["map50"]
    unquantized = score_detector(
        YoloDetector(detector.card, TorchEngine(find_checkpoint(name), "cpu")), photos
    )["map50"]
    assert detector.card.precision == precision
    assert shipped >= max(0.65, unquantized - 0.015)
    assert shipped == pytest.approx(detector.card.about["figures"]["test_as_shipped"]["map50"], abs=0.01)


@pytest.mark.parametrize(("clip", "lying"), [("resting.mp4", 4), ("on-their-feet.mp4", 1)])
def test_counts_in_a_barn_that_it_has_never_seen(shared, tmp_path, clip, lying):
    counts = analyze_behavior(shared / "barn-video" / clip, tmp_path).sections[0].timelines[0].counts
    assert np.median(counts.sum(1)) == pytest.approx(5, abs=1)
    assert np.median(counts[:, 3]) == pytest.approx(lying, abs=1)


def test_they_are_small_and_hold_no_path_or_git_detail():
    assert sum(file.stat().st_size for file in WEIGHTS.rglob("*.*")) < 30e6
    for name in ("cbr-yolo", "cbr-yolo-fast"):
        with zipfile.ZipFile(find_checkpoint(name)) as archive:
            pickled = archive.read(next(entry for entry in archive.namelist() if entry.endswith("data.pkl")))
        assert b"/" + name.encode() not in pickled
        assert b"commit" not in pickled
