from fractions import Fraction

import av
import numpy as np
import pytest

from cbr_yolo.errors import InputError
from cbr_yolo.media.ahead import read_ahead
from cbr_yolo.media.video import Video
from cbr_yolo.media.writer import write_video


def frames(times_s):
    """Each frame's brightness tells its time: 20 levels a second."""
    noise = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    for index, time_s in enumerate(times_s):
        image = np.roll(noise, 5 * index, 1)
        image[:24] = round(20 * time_s)
        yield time_s, image


def sampled(video, every_s):
    times_s, images = zip(*video.sample(every_s, 64), strict=True)
    return np.array(times_s), np.array([image[:12].mean() / 20 for image in images])


@pytest.mark.parametrize("fps", [10, 25, 30000 / 1001])
def test_samples_are_the_first_frame_of_each_interval(tmp_path, fps):
    times_s = np.arange(round(10 * fps)) / fps
    write_video(tmp_path / "a.mp4", frames(times_s), fps)
    video = Video(tmp_path / "a.mp4")
    reported, shown = sampled(video, 0.5)
    np.testing.assert_allclose(reported, [times_s[times_s >= k / 2 - 1e-3][0] for k in range(20)], atol=1e-4)
    np.testing.assert_allclose(shown, reported, atol=0.13)
    assert video.coverage.durations(reported).sum() == pytest.approx(10, abs=0.02)
    assert (video.coverage.gaps, video.coverage.damage, video.size) == ([], None, (64, 48))


def test_a_changing_rate_and_a_gap_keep_true_time(tmp_path):
    write_video(
        tmp_path / "a.mp4",
        frames([*np.arange(0, 3, 0.05), *np.arange(3, 5, 0.25), *np.arange(9, 11, 0.05)]),
        20,
    )
    video = Video(tmp_path / "a.mp4")
    reported, shown = sampled(video, 1)
    np.testing.assert_allclose(reported, [0, 1, 2, 3, 4, 9, 10], atol=1e-4)
    np.testing.assert_allclose(shown, reported, atol=0.13)
    np.testing.assert_allclose(video.coverage.gaps, [(4.8, 9)], atol=1e-4)
    np.testing.assert_allclose(video.coverage.durations(reported), [1, 1, 1, 1, 0.8, 1, 1], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "codec", "first_pts"),
    [("a.ts", "libx264", 5000), ("a.mkv", "libx265", 700), ("a.avi", "mpeg4", 0), ("a.avi", "libx264", 0)],
)
def test_other_containers_count_from_their_first_frame(tmp_path, name, codec, first_pts):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 10, width=64, height=48)
        for index, (_, image) in enumerate(frames(np.arange(60) / 10)):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = first_pts + index, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    video = Video(tmp_path / name)
    reported, shown = sampled(video, 1)
    np.testing.assert_allclose(reported, range(6), atol=1e-3)
    np.testing.assert_allclose(shown, reported, atol=0.2)
    assert (video.coverage.length_s, video.coverage.damage) == (pytest.approx(6), None)


def test_a_truncated_file_gives_what_it_has_and_says_so(tmp_path):
    write_video(tmp_path / "a.mp4", frames(np.arange(120) / 10), 10)
    whole = (tmp_path / "a.mp4").read_bytes()
    (tmp_path / "a.mp4").write_bytes(whole[: len(whole) * 6 // 10])
    video = Video(tmp_path / "a.mp4")
    reported, shown = sampled(video, 1)
    assert 3 <= len(reported) <= 8
    np.testing.assert_allclose(shown, reported, atol=0.13)
    assert "truncated" in video.coverage.damage
    assert "of the 12.0 s" in video.coverage.damage


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"not a video" * 99, "not a video"), (None, "No such file")]
)
def test_an_unreadable_file_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.mp4: .*{cause}"):
        Video(tmp_path / "bad.mp4")


def test_reading_ahead_keeps_order_and_errors_and_stays_bounded():
    made = []

    def items():
        for number in range(50):
            made.append(number)
            yield number
        raise KeyError("late")

    reader = read_ahead(items(), depth=4)
    assert [next(reader) for _ in range(10)] == list(range(10))
    assert len(made) <= 14
    with pytest.raises(KeyError, match="late"):
        list(reader)
