import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbr_yolo.behavior.labels import merge_short_bouts
from cbr_yolo.tracking.tracks import runs_of


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("LLLLSLLLL", "LLLLLLLLL"),
        ("LLLLLSEEEE", "LLLLLLEEEE"),
        ("SSLLLLL", "SSLLLLL"),  # cut off by the track's start, so it may be long
        ("SLLLLL", "LLLLLL"),
        ("SSSSLLSLLSSSS", "SSSSLLLLLSSSS"),  # the shortest goes first, and saves the two around it
    ],
)
def test_short_bouts_go_to_their_neighbors(before, after):
    assert "".join(merge_short_bouts(np.array(list(before)), np.ones(len(before)), 3, 2)) == after


@given(st.lists(st.integers(0, 2), min_size=1, max_size=80), st.integers(1, 6))
def test_long_bouts_survive_and_no_short_one_does(labels, shortest_s):
    labels = np.array(labels)
    merged = merge_short_bouts(labels, np.ones(len(labels)), shortest_s, shortest_s)
    assert len(merged) == len(labels)
    assert all(b - a >= min(shortest_s, len(labels)) for a, b in runs_of(merged))
    assert all((merged[a:b] == labels[a]).all() for a, b in runs_of(labels) if b - a >= shortest_s)
