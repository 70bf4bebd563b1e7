import numpy as np
import pytest

from cbr_yolo.adapt.labels import MarkedFrame
from cbr_yolo.adapt.places import fit_places
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.photos import write_photo
from cbr_yolo.simulate.barn import clouds

UNSURE = Detections(np.array([[0.4, 0.1, 0.5, 0.2], [0.4, 0.8, 0.5, 0.9]]), np.array([[0.4, 0, 0, 0.4]] * 2))


def scene(seed, gain=40):
    return (
        np.dstack([(clouds((640, 360), 20, np.random.default_rng(seed)) + 3) * gain] * 3)
        .clip(0, 255)
        .astype("u1")
    )


def marked(tmp_path, lies):
    write_photo(tmp_path / "a.png", scene(0))
    corners = np.random.default_rng(0).uniform(0, 0.9, (30, 2))
    behaviors = ["lying" if lies(number, y) else "standing" for number, (_, y) in enumerate(corners)]
    return [MarkedFrame(tmp_path / "a.png", corners, behaviors, np.hstack([corners, corners + 0.1]))]


def test_stalls_settle_an_unsure_posture_by_night_too_but_not_at_another_camera(tmp_path):
    places = fit_places(marked(tmp_path, lambda number, y: y < 0.4))
    for image in (scene(0), scene(0, gain=12)):
        found = places.weigh(UNSURE, image, BEHAVIORS)
        assert found.classes.tolist() == [3, 0] and found.confidence == pytest.approx([0.8, 0.8])
    for image in (scene(1), np.zeros((360, 640, 3), np.uint8)):
        assert places.weigh(UNSURE, image, BEHAVIORS) is UNSURE


@pytest.mark.parametrize("lies", [lambda number, y: number % 2, lambda number, y: number > 0])
def test_nothing_is_learned_where_cows_lie_anywhere_or_only_one_stands(tmp_path, lies):
    assert fit_places(marked(tmp_path, lies)) is None
