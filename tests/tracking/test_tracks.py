import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbr_yolo.behavior.labels import WALKING_SPEED
from cbr_yolo.data.detections import Detections
from cbr_yolo.tracking.tracks import build_tracks, speeds, window_mean

COW = np.array([100.0, 100, 200, 160])
RIGHT = np.array([1, 0, 1, 0])


def frame(*rows):
    return Detections(
        np.array([box for box, _ in rows]).reshape(-1, 4),
        np.array([score for _, score in rows]).reshape(-1, 1),
    )


@pytest.mark.parametrize("fps", [1, 2, 5, 30])
def test_two_cows_that_pass_each_other_keep_their_tracks_and_speed(fps):
    times_s = np.arange(10 * fps) / fps
    frames = [
        frame((COW + 40 * t * RIGHT, 0.9), (COW + (400 - 40 * t) * RIGHT + (0, 15, 0, 15), 0.8))
        for t in times_s
    ]
    tracks = build_tracks(times_s, frames)
    assert [len(track.samples) for track in tracks] == [len(times_s)] * 2
    for track in tracks:
        assert np.ptp(track.found.boxes[:, 1]) == 0
        np.testing.assert_allclose(speeds(times_s, track.found.boxes, (1000, 500)), 0.4, atol=1e-6)


def test_a_brief_miss_is_filled_and_a_lone_false_alarm_is_dropped():
    times_s = np.arange(20) / 2
    frames = [frame() if i in (8, 9) else frame((COW + i * RIGHT, 0.8)) for i in range(20)]
    frames[3] = frame((COW + 3 * RIGHT, 0.8), (COW + 400, 0.9))
    (track,) = build_tracks(times_s, frames)
    assert np.flatnonzero(~track.seen).tolist() == [8, 9]
    np.testing.assert_allclose(track.found.boxes[9], COW + 9 * RIGHT)


@pytest.mark.parametrize(("hidden_s", "speed", "tracks"), [(20, 0, 1), (55, 0, 1), (70, 0, 2), (20, 30, 2)])
def test_a_hidden_cow_keeps_her_track_unless_she_may_have_left(hidden_s, speed, tracks):
    times_s = np.arange(2 * (20 + hidden_s)) / 2
    frames = [
        frame() if 10 <= t < 10 + hidden_s else frame((COW + speed * min(t, 10) * RIGHT, 0.9))
        for t in times_s
    ]
    found = build_tracks(times_s, frames)
    assert len(found) == tracks
    assert sum(len(track.samples) for track in found) == (len(times_s) if tracks == 1 else 40)


def test_a_faint_box_is_never_counted_however_long_it_lasts():
    assert build_tracks(np.arange(100) / 2, [frame((COW, 0.15))] * 100) == []


def test_no_track_crosses_a_gap():
    tracks = build_tracks(np.array([0, 0.5, 1, 4, 4.5, 300]), [frame((COW, 0.9))] * 6)
    assert [track.samples.tolist() for track in tracks] == [[0, 1, 2], [3, 4], [5]]


def test_a_swinging_head_is_not_motion_but_leaving_the_frame_is():
    times_s = np.arange(8) / 2
    swinging = COW + np.outer(30 * np.sin(times_s * 2), (1, 0, 0, 0))
    leaving = np.array([[0, 100, 100 - 20 * t, 160] for t in times_s])
    assert speeds(times_s, swinging, (640, 360)).max() == 0
    assert speeds(times_s, leaving, (640, 360)).min() > WALKING_SPEED


@given(st.lists(st.integers(0, 200), min_size=1, max_size=30, unique=True), st.integers(0, 40))
def test_window_mean_equals_the_plain_loop(ticks, reach):
    ticks = np.sort(ticks)
    values = np.sin(ticks)
    expected = [values[np.abs(ticks - tick) <= reach].mean() for tick in ticks]
    np.testing.assert_allclose(window_mean(ticks / 10, values, reach / 10), expected, atol=1e-9)
