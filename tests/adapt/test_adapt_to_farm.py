"""`adapt` with the real teacher, on a simulated pen and with a token amount of training."""

import json

import numpy as np
import pytest

from cbr_yolo.adapt import proposals, run, tuning
from cbr_yolo.adapt.run import adapt_to_farm
from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.data.yolo import read_boxes, read_dataset, write_boxes
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import write_photo
from cbr_yolo.media.writer import write_video
from cbr_yolo.runtime.load import load_detector
from cbr_yolo.simulate.pen import DEMO_PEN, Pen
from cbr_yolo.training import loop
from cbr_yolo.training.teacher import VIEWS, Teacher


@pytest.fixture(scope="module")
def teacher():
    try:
        return Teacher()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(autouse=True)
def quick(monkeypatch, teacher):
    monkeypatch.setattr(run, "Teacher", lambda device: teacher)
    monkeypatch.setattr(proposals, "choose_views", lambda finder, images: VIEWS[:1])
    for name, value in {"STEPS": 4, "BATCH": 4, "DRAWN_COWS": 8, "LEARNING_RATE": 1e-5}.items():
        monkeypatch.setattr(tuning, name, value)
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)


def stills(folder, pen):
    for time_s, image in pen.frames(1 / 3):
        write_photo(folder / f"{time_s:02.0f}.png", image)
    return folder


def test_it_resumes_labels_the_scene_takes_corrections_and_never_offers_worse(tmp_path, monkeypatch):
    footage, out, stages = stills(tmp_path / "in", DEMO_PEN), tmp_path / "out", []

    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        adapt_to_farm(footage, out, progress=interrupt)
    monkeypatch.setattr(proposals, "propose", None)
    result = adapt_to_farm(footage, out, progress=lambda *state: stages.append(state))
    assert [done for stage, done, _ in stages if stage == "Training"] == [3, 4]
    assert result.improved
    assert load_detector(out).card.name == "cbr-yolo-fast, adapted"
    photos = read_dataset(out / "dataset").splits["train"]
    labels = {photo.stem[4:]: read_boxes(photo, 4)[1].tolist() for photo in photos}
    assert [len(classes) for classes in labels.values()] == [6] * 8
    assert (labels["00"].count(3), labels["21"].count(3)) == (3, 2)
    assert (out / "contact-sheets/01.jpg").exists()

    # Corrected in place, and then trained to ruin.
    write_boxes(photos[0], np.array([[0.1, 0.1, 0.3, 0.3]]), [3])
    monkeypatch.setattr(tuning, "LEARNING_RATE", 0.3)
    result = adapt_to_farm(footage, out, labels=out / "dataset")
    assert not result.improved
    assert "no improvement" in result.summary
    assert load_detector(out).card == load_detector().card
    assert read_boxes(photos[0], 4)[1].tolist() == [3]
    assert json.loads((out / "run.json").read_text())["corrected_frames"] == 8


def test_footage_with_too_few_cows_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "fine_tune", None)
    with pytest.raises(InputError, match="too few cows to learn from: 0 sure sightings in 8 frames"):
        adapt_to_farm(stills(tmp_path / "in", Pen([], 24)), tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == []


def test_the_teacher_as_a_detector_samples_sparsely(tmp_path):
    image = next(DEMO_PEN.frames(1))[1]
    write_video(tmp_path / "pen.mp4", [(time_s, image) for time_s in range(0, 600, 50)], 1)
    counts = (
        analyze_behavior(tmp_path / "pen.mp4", tmp_path / "out", weights="teacher")
        .sections[0]
        .timelines[0]
        .counts
    )
    assert (counts.sum(1).tolist(), counts[:, 3].tolist()) == ([6, 6], [3, 3])
