import huggingface_hub
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.errors import InputError
from cbr_yolo.training.finder import View
from cbr_yolo.training.pretrained import fetch_pretrained
from cbr_yolo.training.teacher import vote, without_groups_and_parts


def found(*rows):
    return Detections(
        np.array([row[:4] for row in rows]).reshape(-1, 4), np.array([row[4] for row in rows]).reshape(-1, 1)
    )


@given(
    st.integers(0, 3), st.booleans(), st.sampled_from([(0, 0, 1, 1), (0.4, 0, 1, 0.6), (0.2, 0.1, 0.8, 0.7)])
)
def test_a_box_in_any_view_maps_back_to_its_place(turns, mirrored, window):
    image, view = np.zeros((100, 200, 3), np.uint8), View(turns, mirrored, window)
    image[20:50, 90:150] = 255
    seen = view.of(image)
    rows, columns = np.nonzero(seen[..., 0])
    box = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]) / frame_box(seen)
    np.testing.assert_allclose(view.back(box), [[0.45, 0.2, 0.75, 0.5]])


def test_a_tile_has_no_vote_on_what_lies_outside_it():
    left, right = (0.1, 0.1, 0.3, 0.3), (0.7, 0.1, 0.9, 0.3)
    result = vote([found((*left, 0.9), (*right, 0.8)), found()], [View(), View(window=(0, 0, 0.6, 0.6))])
    assert result.confidence.tolist() == pytest.approx([0.45, 0.8])


def test_a_box_around_two_cows_and_a_box_on_a_head_are_dropped():
    cows = [(0, 0, 40, 30, 0.9), (45, 0, 85, 30, 0.8)]
    assert without_groups_and_parts(
        found(*cows, (0, 0, 85, 30, 0.7), (2, 2, 12, 12, 0.6))
    ).boxes.tolist() == [list(c[:4]) for c in cows]


def test_with_no_network_the_error_says_how_to_supply_a_folder(monkeypatch, tmp_path):
    def unreachable(*arguments):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(InputError, match=r"maker/net: .*FOLDER/net, and set CBR_YOLO_MODELS=FOLDER"):
        fetch_pretrained("maker/net")
    (tmp_path / "net").mkdir()
    monkeypatch.setenv("CBR_YOLO_MODELS", str(tmp_path))
    assert fetch_pretrained("maker/net") == tmp_path / "net"
