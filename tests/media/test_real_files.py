"""Files as recorders and phones write them. Each frame shows its own number, so its true time is known."""

from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from cbr_yolo.errors import InputError
from cbr_yolo.media import hardware, selection
from cbr_yolo.media.photos import read_photo, read_reduced
from cbr_yolo.media.video import Video
from cbr_yolo.runs.inputs import find_footage

BITS = 2 ** np.arange(18)
NOISE = np.random.default_rng(0).integers(90, 160, (64, 144), np.uint8)


def numbered(number):
    gray = np.roll(NOISE, number, 1)
    gray[:16] = np.repeat((number & BITS > 0) * 255, 8)
    return gray


def number_in(image):
    bar = image[: len(image) // 5].mean((0, 2))
    return int(BITS @ (bar[((np.arange(18) + 0.5) * len(bar) / 18).astype(int)] > 128))


def record(
    path,
    count=300,
    codec="libx264",
    rate=25,
    tick=None,
    first=0,
    size=(144, 64),
    kind=None,
    pixels="yuv420p",
    setup=None,
    **options,
):
    with av.open(path, "w", kind) as container:
        stream = container.add_stream(
            codec,
            rate,
            {"g": "50", "sc_threshold": "0", **options},
            width=size[0],
            height=size[1],
            pix_fmt=pixels,
        )
        stream.cctx.time_base = tick = tick or 1 / Fraction(rate)
        if setup:
            setup(stream)
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(numbered(first + number), "gray").reformat(*size, pixels)
            frame.pts, frame.time_base = first + number, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def errors_s(path, every_s, fps=25):
    video = Video(path)
    times_s, numbers = np.array(
        [(time_s, number_in(image)) for time_s, image in video.sample(every_s, 288)]
    ).T
    return video, times_s, np.abs(times_s - (numbers - numbers[0]) / fps)


X265 = {"codec": "libx265", "x265-params": "log-level=0:scenecut=0"}
FILES = {
    "h264.mp4": {},
    "open-groups.mp4": {"x264-params": "open-gop=1"},
    "h265.mp4": X265,
    "h265.mkv": X265,
    "late.ts": {"first": 90_000},
    "b-frames.avi": {},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "program-stream.mp4": {"kind": "vob", "crf": "35"},
    "program-stream-h265.mp4": {"kind": "vob", "crf": "35", **X265},
    "bare-stream.dav": {"kind": "h264"},
    "infrared.mkv": {"pixels": "gray"},
    "odd.mkv": {"size": (145, 67), "pixels": "yuv444p"},
    "wrong-header-rate.mkv": {"rate": 100, "tick": Fraction(1, 25)},
    "wrong-rate-program-stream.mp4": {"rate": 100, "tick": Fraction(1, 25), "kind": "vob", "crf": "30"},
}


@pytest.mark.parametrize("name", FILES)
def test_every_sample_is_at_its_true_time(tmp_path, name):
    path = record(tmp_path / name, **FILES[name])
    for every_s in (0.2, 1, 4):
        video, times_s, errors = errors_s(path, every_s)
        assert abs(len(times_s) - 12 / every_s) <= 1 and errors.max() < max(0.09, every_s / 20)
        assert video.coverage.length_s == pytest.approx(12, abs=0.2)
        assert (video.coverage.gaps, video.coverage.damage) == ([], None)


def test_only_what_the_samples_need_is_decoded(tmp_path, monkeypatch):
    decoded, frames = [], selection.GroupDecoder._frames
    monkeypatch.setattr(
        selection.GroupDecoder, "_frames", lambda self, packet: decoded.append(packet) or frames(self, packet)
    )
    video = Video(record(tmp_path / "a.mp4"))
    assert [shot.time_s for shot in video.shots(4)] == [0, 4, 8] and len(list(filter(None, decoded))) == 3
    assert [shot.time_s for shot in video.shots(0.5, from_s=10.9)] == [11, 11.52] and len(
        list(filter(None, decoded))
    ) < 55


@pytest.mark.parametrize("flaw", [{}, {"skip_loop_filter": "all"}])
def test_a_graphics_chip_is_used_only_if_it_gives_softwares_pixels(tmp_path, monkeypatch, flaw):
    path, on_chip, real_open = record(tmp_path / "a.mp4", 50, crf="40"), [], av.open

    def open_on_a_chip(source, hwaccel=None, **options):
        container = real_open(source, **options)
        container.streams.video[0].cctx.options = flaw if hwaccel else {}
        on_chip.append(bool(hwaccel))
        return container

    expected = [image for _, image in Video(path).sample(1, 999)]
    monkeypatch.setattr(hardware, "_device", lambda: "cuda")
    monkeypatch.setattr(av, "open", open_on_a_chip)
    np.testing.assert_array_equal([image for _, image in Video(path).sample(1, 999)], expected)
    assert on_chip[-1] == (not flaw)


def test_an_hour_at_29_97_does_not_drift(tmp_path):
    rate = Fraction(30000, 1001)
    minute = record(tmp_path / "minute.mp4", 1800, rate=rate, preset="ultrafast")
    with av.open(minute) as source, av.open(tmp_path / "hour.mp4", "w") as hour:
        stream = hour.add_stream_from_template(source.streams[0])
        packets = [p for p in source.demux() if p.size]
        length = int(1800 / rate / packets[0].time_base)
        for lap in range(60):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts = copy.dts = packet.pts + lap * length
                copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
                hour.mux(copy)
    video, times_s, _ = errors_s(tmp_path / "hour.mp4", 600)
    assert video.coverage.length_s == pytest.approx(3603.6, abs=0.01)
    assert [number_in(image) for _, image in video.sample(600, 288)] == [
        round(t * rate) % 1800 for t in times_s
    ]


def test_a_clock_that_wraps_and_a_size_that_changes(tmp_path):
    wraps_at = 2**33 // 3600
    video, times_s, errors = errors_s(record(tmp_path / "wraps.ts", first=wraps_at - 150), 1)
    assert len(times_s) == 12 and errors.max() < 0.01
    parts = record(tmp_path / "a.ts", 150), record(tmp_path / "b.ts", 150, first=150, size=(288, 128))
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    video, times_s, errors = errors_s(tmp_path / "both.ts", 1)
    assert (len(times_s), video.size) == (12, (144, 64)) and errors.max() < 0.09


def test_rotation_and_wide_pixels_are_shown_as_a_player_does(tmp_path):
    turned = Video(record(tmp_path / "a.mp4", 5, setup=lambda stream: stream.set_display_rotation(90)))
    np.testing.assert_allclose(
        next(turned.sample(1, 999))[1][..., 0].mean(0), np.rot90(numbered(0)).mean(0), atol=12
    )
    wide = Video(
        record(
            tmp_path / "b.mp4",
            5,
            setup=lambda stream: setattr(stream.cctx, "sample_aspect_ratio", Fraction(2)),
        )
    )
    assert (next(wide.sample(1, 999))[1].shape, turned.size, wide.size) == (
        (64, 288, 3),
        (64, 144),
        (288, 64),
    )


def test_a_title_in_a_recorders_own_encoding_does_no_harm(tmp_path):
    path = record(tmp_path / "a.mkv", 50, setup=lambda stream: stream.container.metadata.update(title="PEN#"))
    assert b"PEN#" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"PEN#", "牛舍".encode("gbk")))
    assert [number_in(image) for _, image in Video(path).sample(1, 999)] == [0, 25]


@pytest.mark.parametrize("name", ["a.ts", "a.mp4"])
def test_damage_in_the_middle_shifts_nothing_after_it(tmp_path, name):
    data = bytearray(record(tmp_path / name, crf="5").read_bytes())
    data[len(data) * 40 // 100 : len(data) * 48 // 100] = bytes(len(data) * 48 // 100 - len(data) * 40 // 100)
    (tmp_path / name).write_bytes(data)
    video, times_s, errors = errors_s(tmp_path / name, 0.2)
    assert errors[times_s > 8].max() < 0.01 and times_s[-1] == pytest.approx(11.8)
    assert video.coverage.damage or video.coverage.gaps


@pytest.mark.parametrize(
    "kind", ["L.JPG", "RGBA.PNG", "CMYK.jpeg", "I;16.png", "I;16.TIF", "P.png", "RGB.HEIC", "RGB.webp"]
)
def test_any_photo_reads_as_the_same_upright_picture(tmp_path, kind):
    upright, exif = np.add.outer(np.arange(60) * 2, np.arange(100)).astype(np.uint8), Image.Exif()
    mode, exif[0x0112] = kind.split(".")[0], 6
    stored = np.rot90(upright)
    photo = (
        Image.fromarray(stored.astype(np.uint16) * 257)
        if mode == "I;16"
        else Image.fromarray(stored).convert(mode)
    )
    if kind.endswith("HEIC"):
        pillow_heif.from_pillow(photo).save(tmp_path / kind, exif=exif.tobytes(), quality=95)
    else:
        photo.save(tmp_path / kind, exif=exif, quality=95)
    assert find_footage(tmp_path) == [tmp_path / kind] and read_reduced(tmp_path / kind, 50)[1] == (100, 60)
    np.testing.assert_allclose(read_photo(tmp_path / kind), np.dstack([upright] * 3), atol=6)


def test_a_huge_picture_and_a_playlist_are_refused(tmp_path):
    Image.new("1", (12_000, 11_000)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="120 megapixels"):
        read_photo(tmp_path / "a.png")
    (tmp_path / "list.mp4").write_text(f"ffconcat version 1.0\nfile {record(tmp_path / 'a.ts', 5).name}\n")
    with pytest.raises(InputError, match="playlist"):
        Video(tmp_path / "list.mp4")
