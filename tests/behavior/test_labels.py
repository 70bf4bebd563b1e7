import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbr_yolo.behavior.labels import CHANGE_COST_S, merge_short_bouts, steady_posture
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


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=8))
def test_the_posture_is_the_best_of_all_possible_paths(evidence):
    def worth(down):
        return 3 * np.dot(evidence, down) - CHANGE_COST_S * np.count_nonzero(np.diff(down))

    best = max(map(worth, itertools.product([0, 1], repeat=len(evidence))))
    down = steady_posture(np.array(evidence), np.full(len(evidence), 3.0))
    assert worth(down.astype(int)) == pytest.approx(best)
