import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbr_yolo.adapt.clicks import Tally, tally
from cbr_yolo.adapt.examples import allowed_classes
from cbr_yolo.adapt.labels import MarkedFrame, own_behaviors, read_labels
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.detections import Detections
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import write_photo

HEADER = "file,x,y,behavior\n"


@pytest.fixture(scope="module")
def clicks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clicks")
    for name in ("a.png", "night/b.png"):
        write_photo(folder / name, np.zeros((100, 200, 3), np.uint8))
    (folder / "junk.png").write_text("junk")

    def read(text):
        (folder / "cows.csv").write_text(text)
        return read_labels(folder / "cows.csv")

    return read


def test_behaviors_are_read_as_people_write_them(clicks):
    names = ["Lying down", "", "Unclear", "Lying_Ruminating", "lying  ruminating", "DRINKING", "cow"]
    rows = "".join(f"a.png,{10 + n},50,{name}\n" for n, name in enumerate(names))
    cows, empty = frames = clicks(HEADER + rows + "night\\b.png,,,\n./a.png,10,50,standing\n")
    assert cows.behaviors == [
        None,
        None,
        "lying ruminating",
        "lying ruminating",
        "drinking",
        None,
        "standing",
    ]
    assert (empty.photo.name, empty.points.shape) == ("b.png", (0, 2))
    assert own_behaviors(frames, BEHAVIORS) == {"drinking": 1, "lying ruminating": 2}


@given(
    st.lists(st.tuples(st.integers(2, 200), st.integers(0, 100)), min_size=1, unique=True),
    st.sampled_from(",;\t"),
)
def test_points_come_back_as_fractions(clicks, points, separator):
    rows = [("Y", "File", "X"), *((y, "a.png", x) for x, y in points)]
    (frame,) = clicks("".join(separator.join(map(str, row)) + "\n" for row in rows))
    np.testing.assert_allclose(frame.points * (200, 100), points)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.png,5,5,\na.png,5,101,", r"row 3: y '101' is outside a.png, which is 200 x 100"),
        ("a.png,-1,5,", "row 2: x '-1' is outside"),
        ("a.png,5,5,\nc.png,5,5,", "row 3: file 'c.png' is not there"),
        ("junk.png,5,5,", "row 2: file 'junk.png' cannot be read"),
        ("a.png,,,", "no cow is clicked: .* row 2"),
        ("a.png,5,,", "row 2: y is empty"),
        (",5,5,", "row 2: file is empty"),
        ("a.png,5,5,\na.png,,,lying", "row 3: behavior 'lying' has no x and y"),
        ("a.png,5,5,lying\na.png,9,9,lyng", "row 3: behavior 'lyng' is too like 'lying'"),
        ("a.png,5,5,drinking\na.png,6,6,drinking\na.png,7,7,drinkng", "row 4: .* too like 'drinking'"),
        ("a.png,5,5,3", "row 2: behavior '3' is a number"),
        ("a.png,0.5,0.25,", "row 2: x '0.5' looks like a fraction"),
    ],
)
def test_a_bad_row_is_named(clicks, rows, message):
    with pytest.raises(InputError, match=f"cows.csv: {message}"):
        clicks(HEADER + rows)


def test_a_dataset_of_boxes_keeps_its_cows(make_dataset):
    frames = read_labels(make_dataset(train=3, names=["Cow", "person", "Lying down"]).parent)
    assert [frame.behaviors for frame in frames[:3]] == [[None], [], ["lying"]]
    np.testing.assert_allclose(frames[0].boxes, [[0.2, 0.25, 0.8, 0.7]], atol=1e-5)


@pytest.mark.parametrize(
    ("behavior", "used", "allowed"),
    [
        (None, {"lying", "standing"}, [1, 1, 1, 1]),
        (None, {"lying"}, [1, 1, 1, 0]),
        ("standing", {"standing", "lying"}, [1, 1, 1, 0]),
        ("standing", {"standing", "eating"}, [1, 1, 0, 0]),
        ("lying", {"lying"}, [0, 0, 0, 1]),
    ],
)
def test_what_a_mark_rules_out_depends_on_the_other_marks(behavior, used, allowed):
    assert allowed_classes(behavior, False, BEHAVIORS, used).tolist() == allowed


def test_a_box_finds_one_clicked_cow():
    points = np.array([[0.1, 0.1], [0.15, 0.1], [0.5, 0.5], [0.7, 0.7]])
    frame = MarkedFrame(None, points, [None, None, "standing", "lying"])
    boxes = np.array([[0, 0, 0.2, 0.2], [0.4, 0.4, 0.6, 0.6], [0.65, 0.65, 0.8, 0.8], [0.9, 0, 1, 0.1]])
    result = tally(frame, Detections(boxes, np.eye(4)[[0, 2, 0, 0]]), BEHAVIORS)
    assert result == Tally(cows=4, said=4, found=3, judged=2, right=1)
    assert (result.f1, result.score) == pytest.approx((0.75, 0.625))
