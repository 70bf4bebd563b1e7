import numpy as np
import pytest

from cbr_yolo.adapt import frames
from cbr_yolo.adapt.coat_map import cells_inside, coat_maps
from cbr_yolo.adapt.corrections import NO_BEHAVIOR, read_corrections, twin_of
from cbr_yolo.adapt.frames import Frame, pick_frames
from cbr_yolo.adapt.review import review_order
from cbr_yolo.adapt.settling import UsualSize, doubt, settle
from cbr_yolo.adapt.steadiness import carry_boxes, steady_behaviors
from cbr_yolo.data.boxes import frame_box, iou
from cbr_yolo.data.detections import Detections
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import write_photo
from cbr_yolo.simulate.barn import clouds

LEFT, MIDDLE, RIGHT = (0.1, 0.2, 0.3, 0.8), (0.3, 0.2, 0.5, 0.8), (0.7, 0.2, 0.9, 0.8)
USUAL = UsualSize(np.array([LEFT, RIGHT]))


def found(*rows):
    return Detections(
        np.array([box for box, _ in rows], float).reshape(-1, 4),
        np.array([s for _, s in rows], float).reshape(-1, 1),
    )


def texture(seed):
    return (
        (128 + 40 * clouds((200, 100), 12, np.random.default_rng(seed)))
        .clip(0, 255)
        .astype(np.uint8)[..., None]
        .repeat(3, 2)
    )


def scene(*boxes):
    image = texture(0)
    for x1, y1, x2, y2 in (np.reshape(boxes, (-1, 4)) * frame_box(image)).astype(int):
        image[y1:y2, x1:x2] = texture(1)[y1:y2, x1:x2]
    return image


def coat(*boxes):
    return cells_inside(np.reshape(boxes, (-1, 4)), (30, 50)).any(0).astype(float)


def test_a_cow_seen_before_and_after_was_there_between_but_not_once_she_has_left():
    images = [scene(LEFT), scene(LEFT), scene(LEFT), scene()]
    repaired = carry_boxes(images, [found((LEFT, 0.9)), found(), found((LEFT, 0.7)), found()], [False] * 4)
    assert [frame.confidence.tolist() for frame in repaired] == [[pytest.approx(0.8)]] * 3 + [[]]


def test_a_correction_overrules_the_teacher_in_unchanged_frames():
    images = [scene(LEFT) for _ in range(3)]
    repaired = carry_boxes(
        images, [found((LEFT, 1)), found((RIGHT, 0.9)), found((RIGHT, 0.9))], [True, False, False]
    )
    np.testing.assert_allclose(repaired[2].sure().boxes, [LEFT])


def test_an_unchanged_cow_keeps_one_behavior_and_is_not_walking():
    guesses = [Detections(np.array([LEFT]), np.eye(4)[[label]]) for label in (1, 3, 1)]
    assert [frame.classes.item() for frame in steady_behaviors([scene(LEFT) for _ in range(3)], guesses)] == [
        0,
        0,
        0,
    ]


def test_the_features_of_sure_cows_find_one_that_was_missed():
    rng = np.random.default_rng(0)
    truths = [coat(LEFT, RIGHT), *[coat(LEFT)] * 9]
    grids = [truth[..., None] * 3 + rng.normal(size=(30, 50, 16)) for truth in truths]
    maps = coat_maps(grids, [found((LEFT, 0.9))] * 10, [False] * 10)
    assert iou(
        settle(found((LEFT, 0.9)), maps[0], USUAL).boxes, np.array([LEFT, RIGHT])
    ).diagonal() == pytest.approx([1, 1], abs=0.1)


@pytest.mark.parametrize(
    ("proposals", "cows"),
    [
        ([(LEFT, 0.9), (RIGHT, 0.9)], [LEFT]),  # the second is on bare floor
        ([(LEFT, 0.9), (RIGHT, 0.15)], [LEFT, RIGHT]),
        ([((0.1, 0.2, 0.5, 0.8), 0.8), (LEFT, 0.2), (MIDDLE, 0.1)], [LEFT, MIDDLE]),
        ([((0.1, 0.35, 0.3, 0.8), 0.8), ((0.1, 0.2, 0.3, 0.35), 0.2)], [LEFT]),  # a head beyond a rail
    ],
)
def test_boxes_are_settled_against_the_map(proposals, cows):
    np.testing.assert_allclose(settle(found(*proposals), coat(*cows), USUAL).boxes, cows)


def test_doubtful_frames_come_first_and_their_twins_wait():
    clean, pair, missed = (
        doubt(found((box, 0.9)), coat(*cows), USUAL)
        for box, cows in ((LEFT, [LEFT]), ((0.1, 0.2, 0.5, 0.8), [LEFT, MIDDLE]), (LEFT, [LEFT, RIGHT]))
    )
    assert clean < 0.2 < min(pair, missed)
    assert review_order([Frame("", texture(seed)) for seed in (1, 2, 2, 3)], [0.3, 1.0, 0.9, 0.5]) == [
        1,
        3,
        0,
        2,
    ]


def test_the_frames_that_differ_are_picked(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "MOST_FRAMES", 3)
    for index in range(20):
        write_photo(tmp_path / f"{index:02}.png", {7: scene(LEFT), 13: scene(RIGHT)}.get(index, scene()))
    assert [frame.name for frame in pick_frames(sorted(tmp_path.iterdir()), [])] == ["00", "07", "13"]


@pytest.mark.parametrize(
    ("names", "photo", "label"),
    [
        ("classes.txt", "images/x.jpg", "labels/x.txt"),
        ("obj.names", "obj_train_data/x.jpg", "obj_train_data/x.txt"),
    ],
)
def test_label_studio_and_cvat_exports_are_read(tmp_path, names, photo, label):
    write_photo(tmp_path / photo, scene(RIGHT))
    (tmp_path / names).write_text("cow\nLying down\nperson\n")
    with pytest.raises(InputError, match="has no photo with a box"):
        read_corrections(tmp_path)
    (tmp_path / label).parent.mkdir(exist_ok=True)
    (tmp_path / label).write_text("0 .2 .5 .2 .6\n2 .5 .5 .1 .1\n1 .8 .5 .2 .6\n")
    (correction,) = read_corrections(tmp_path)
    assert correction.classes.tolist() == [NO_BEHAVIOR, 3]
    assert twin_of(correction, [Frame("", scene(LEFT)), Frame("", scene(RIGHT))]) == 1
    assert twin_of(correction, [Frame("", scene(LEFT))]) is None
