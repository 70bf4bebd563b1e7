import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou, nms

from cbr_yolo.data.behaviors import behavior_name
from cbr_yolo.data.boxes import iou, match
from cbr_yolo.data.detections import Detections, merge_overlaps
from cbr_yolo.data.yolo import read_boxes, write_boxes
from cbr_yolo.errors import InputError

seeds = st.integers(0, 10**6)


def random_boxes(rng, count):
    corners = rng.random((count, 2)) * 0.4
    return np.hstack([corners, corners + rng.uniform(0.2, 0.6, (count, 2))])


@given(seeds)
def test_iou_and_suppression_agree_with_torchvision(seed):
    rng = np.random.default_rng(seed)
    boxes, scores = random_boxes(rng, 30), rng.random(30)
    np.testing.assert_allclose(
        iou(boxes, boxes[:7]), box_iou(torch.tensor(boxes), torch.tensor(boxes[:7])), atol=1e-9
    )
    kept = nms(torch.tensor(boxes), torch.tensor(scores), 0.6)
    np.testing.assert_array_equal(
        merge_overlaps(Detections(boxes, scores[:, None])).scores[:, 0], scores[kept.numpy()]
    )


def test_matching_looks_past_the_greedy_choice():
    assert match(np.array([[0.9, 0.8], [0.85, 0.1], [0.2, 0.2]]), 0.5) == [(0, 1), (1, 0)]


@given(seeds, st.integers(0, 5))
def test_labels_round_trip(tmp_path_factory, seed, count):
    rng, photo = np.random.default_rng(seed), tmp_path_factory.mktemp("d") / "images/x/images/a.b.jpg"
    boxes, classes = random_boxes(rng, count), rng.integers(0, 4, count)
    write_boxes(photo, boxes, classes)
    assert (photo.parent.parent / "labels/a.b.txt").exists()
    np.testing.assert_allclose(read_boxes(photo, 4)[0], boxes, atol=1e-5)
    np.testing.assert_array_equal(read_boxes(photo, 4)[1], classes)


def test_a_polygon_is_its_bounding_box(tmp_path):
    (tmp_path / "a.txt").write_text("\ufeff2 0.1 0.5 0.4 0.2 0.7 0.6\r\n\r\n")
    np.testing.assert_allclose(read_boxes(tmp_path / "a.jpg", 4)[0], [[0.1, 0.2, 0.7, 0.6]])


@pytest.mark.parametrize("line", ["4 .5 .5 .2 .2", "0 50 50 20 20", "0 .5 .5 .2", "cow .5 .5 .2 .2"])
def test_a_bad_label_names_its_line(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"0 .5 .5 .2 .2\n{line}\n")
    with pytest.raises(InputError, match=r"a\.txt: line 2"):
        read_boxes(tmp_path / "a.jpg", 4)


@pytest.mark.parametrize(
    ("given_name", "ours"),
    [
        ("Lying down", "lying"),
        ("cow_Feeding", "eating"),
        ("STAND", "standing"),
        ("cow", "cow"),
        ("not lying", "not lying"),
    ],
)
def test_class_names(given_name, ours):
    assert behavior_name(given_name) == ours
