"""`adapt` with the shipped models, on a simulated pen and with little training."""

import json
from dataclasses import replace

import numpy as np
import pytest

from cbr_yolo.adapt import distilling, examples, run, teaching
from cbr_yolo.adapt.frames import Frame
from cbr_yolo.adapt.run import adapt_to_farm
from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.data.detections import Detections
from cbr_yolo.data.yolo import read_boxes, read_dataset, write_boxes
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import write_photo
from cbr_yolo.media.writer import write_video
from cbr_yolo.runs.files import write_csv
from cbr_yolo.runtime.load import find_checkpoint, load_detector
from cbr_yolo.simulate.barn import draw_floor, paste
from cbr_yolo.simulate.cow import Cow, draw_cow
from cbr_yolo.simulate.pen import DEMO_PEN, Pen
from cbr_yolo.training import loop
from cbr_yolo.training.mosaic import Mosaics

PEN = replace(DEMO_PEN, length_s=5, size=(640, 360))
BEHAVIORS = ["drinking", "eating", "standing", "lying ruminating", "lying", "lying"]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    for name, value in {"STEPS": 4, "BATCH": 4, "DRAWN_COWS": 12, "LEARNING_RATE": 1e-5}.items():
        monkeypatch.setattr(distilling, name, value)
    for name, value in {"VIEWS": 32, "STEPS": 40, "BATCH": 4, "LEARNING_RATE": 1.5e-3}.items():
        monkeypatch.setattr(teaching, name, value)
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)


def click(folder, frames):
    rows = []
    for time_s, image in list(PEN.frames(1))[:frames]:
        write_photo(folder / f"{time_s:.0f}.png", image)
        points = np.multiply([actor.place for actor in PEN.actors], PEN.size) - (0, 28)
        rows += [(f"{time_s:.0f}.png", *point, name) for point, name in zip(points, BEHAVIORS, strict=True)]
    write_csv(folder / "cows.csv", ("file", "x", "y", "behavior"), rows)
    return folder / "cows.csv"


def test_clicks_teach_new_behaviors_and_a_video_is_distilled_after_that(tmp_path, rows, monkeypatch):
    video, out, labels = tmp_path / "pen.mp4", tmp_path / "out", click(tmp_path / "clicks", 2)
    write_video(video, PEN.frames(2), 2)

    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        adapt_to_farm(video, out, labels=labels, progress=interrupt)
    taught = load_detector(out)
    assert (taught.card.classes[4:], taught.fast) == (["drinking", "lying ruminating"], None)

    stages = []
    monkeypatch.setattr(run, "teach", None)
    monkeypatch.setattr(run, "LEAST_AGREEMENT", 0.5)
    result = adapt_to_farm(video, out, labels=labels, progress=lambda *state: stages.append(state))
    assert [done for stage, done, _ in stages if stage == "Training"] == [3, 4]
    assert (result.kept_aside, result.before.right, result.after.right, result.after.cows) == (2, 8, 12, 12)
    assert load_detector(out).fast.card.classes == taught.card.classes
    assert find_checkpoint(out) == out / "fast/model.pt"
    assert result.click_next and all(frame.parent.name == "to-click" for frame in result.click_next)

    analyze_behavior(video, tmp_path / "run", weights=out, every_s=5)
    (row,) = rows(tmp_path / "run/samples.csv")
    assert [row[name] for name in ("drinking", "lying ruminating", "lying")] == ["1", "1", "3"]

    # Teaching narrows a model, so another camera gets the default's answers.
    rng = np.random.default_rng(0)
    other = draw_floor(PEN.size, rng)
    paste(other, draw_cow(Cow(1, "lying"), 30, 100)[0], (200, 100))
    found, usual = taught(other), load_detector()(other)
    assert len(usual.sure()) == 1 and np.array_equal(found.scores, np.pad(usual.scores, ((0, 0), (0, 2))))
    write_photo(tmp_path / "other.png", other)
    notes = analyze_behavior(tmp_path / "other.png", tmp_path / "other", weights=out).notes
    assert "not the view that you taught" in notes[0]

    # Neither teaching that does harm nor a run with no labels takes the taught model away.
    monkeypatch.setattr(run, "teach", teaching.teach)
    monkeypatch.setattr(teaching, "LEARNING_RATE", 0.0)
    monkeypatch.setattr(teaching, "best_threshold", lambda *_: 0.999)
    kept, stills = load_detector(out).card, click(tmp_path / "more", 3).parent
    result = adapt_to_farm(stills, out, labels=stills / "cows.csv")
    assert not result.improved and "no improvement" in result.summary and "--weights" not in result.summary
    assert result.click_next == []
    adapt_to_farm(stills, out)
    assert load_detector(out).card == kept


def test_stills_are_labelled_for_correction_and_the_corrections_are_taken(tmp_path, monkeypatch):
    stills, out = click(tmp_path / "in", 2).parent, tmp_path / "out"
    result = adapt_to_farm(stills, out)
    assert result.agreement is None and not (out / "fast").exists()
    assert result.click_next[0].parent == stills and (out / "contact-sheets/01.jpg").exists()
    photos = read_dataset(out / "dataset").splits["train"]
    assert [read_boxes(photo, 4)[1].tolist().count(3) for photo in photos] == [3, 3]

    boxes, _ = read_boxes(photos[0], 4)
    write_boxes(photos[0], boxes, [3] * 6)
    shown = []
    monkeypatch.setattr(teaching, "STEPS", 1)
    monkeypatch.setattr(
        examples, "Mosaics", lambda pictures, **how: shown.extend(pictures) or Mosaics(pictures, **how)
    )
    adapt_to_farm(stills, out, labels=out / "dataset")
    np.testing.assert_allclose(shown[0].boxes / np.tile(shown[0].image.shape[1::-1], 2), boxes, atol=1e-5)
    assert read_boxes(photos[0], 4)[1].tolist() == [3] * 6
    assert json.loads((out / "run.json").read_text())["marked_frames"] == 2


def test_bad_labels_are_refused_before_any_work_and_an_empty_pen_is_not_distilled(tmp_path):
    video, labels, said = tmp_path / "empty.mp4", click(tmp_path, 1), []
    write_video(video, Pen([], 4, (640, 360)).frames(2), 2)
    labels.write_text(labels.read_text() + "0.png,641,5,\n")
    with pytest.raises(InputError, match="row 8: x '641' is outside"):
        adapt_to_farm(video, tmp_path / "out", labels=labels)
    assert not (tmp_path / "out").exists()
    assert adapt_to_farm(video, tmp_path / "out", announce=said.append).agreement is None
    assert "0 sightings of a cow in 8 frames" in said[0]


@pytest.mark.parametrize(("share", "side_px"), [(0.2, 640), (0.03, 928), (0.005, 1280)])
def test_the_fast_model_sees_a_frame_at_the_size_that_its_cows_need(share, side_px):
    cows = Detections(np.array([[0, 0, share, share]]), np.ones((1, 1)))
    assert distilling.side_for([Frame("", np.zeros((50, 50, 3)))], [cows]) == side_px
