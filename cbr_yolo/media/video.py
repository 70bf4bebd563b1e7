"""Sample a video by its frames' own timestamps, and keep account of what it covered."""

from __future__ import annotations

import bisect
import contextlib
import itertools
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import av
import numpy as np

from cbr_yolo.errors import InputError, reading
from cbr_yolo.media.hardware import open_for_decoding
from cbr_yolo.media.photos import check_size
from cbr_yolo.media.selection import KEYFRAMES_FROM_S, GroupDecoder, Selector, in_groups
from cbr_yolo.media.shots import Shot
from cbr_yolo.media.timing import Coverage, FrameClock

SEEK_S = 5.0
# These store no showing time, or not for every frame, and FFmpeg's guesses can be out of order.
DECODING_ORDER_ONLY = {"avi", "mpeg", "h264", "hevc", "asf", "dhav"}
# A file can be a playlist in disguise, and must not make us read or fetch what it lists.
PLAYLISTS = {"hls", "concat", "dash", "sdp"}


class Video:
    """One recording. `coverage` is complete once its samples have run to their end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.coverage = Coverage()
        with self._open() as container:
            stream = container.streams.video[0]
            self.declared_s = _declared_length_s(container, stream)
            self.created = _parse_time(container.metadata.get("creation_time"))
            self._period_s = 1 / float(stream.guessed_rate or stream.average_rate or 25)
            self._pixel_shape = float(stream.sample_aspect_ratio or 1)
        self.size = (0, 0)
        """Width and height as a player shows them, known from the first frame on."""

    def _open(self, opener: Callable[..., Any] = av.open) -> Any:
        with reading(self.path, av.FFmpegError, what="not a video that can be read"):
            if not self.path.stat().st_size:
                raise InputError(self.path, "the file is empty")
            container = opener(str(self.path.absolute()), options={"protocol_whitelist": "file"})
        with contextlib.ExitStack() as on_error:
            on_error.callback(container.close)
            if container.format.name in PLAYLISTS:
                raise InputError(self.path, "is a playlist, not a video: name the recordings themselves")
            codec = container.streams.video[0].cctx if container.streams.video else None
            if codec is None:
                raise InputError(self.path, "the file has no picture")
            check_size(self.path, codec.width, codec.height)
            on_error.pop_all()
        return container

    def sample(self, every_s: float, side_px: int, from_s: float = 0.0) -> Iterator[tuple[float, np.ndarray]]:
        """The time and RGB pixels of each of `shots`, at most `side_px` wide."""
        return ((shot.time_s, shot.pixels(side_px)) for shot in self.shots(every_s, from_s))

    def shots(self, every_s: float, from_s: float = 0.0) -> Iterator[Shot]:
        """One frame in each interval. Those before `from_s` are passed over without being decoded."""
        clock, delivered_s, damage = FrameClock(self._period_s), list[float](), []
        # For keyframes alone, a chip takes longer to start than it saves.
        with self._open(open_for_decoding if every_s < KEYFRAMES_FROM_S else av.open) as container:
            stream = container.streams.video[0]
            stream.cctx.thread_type = "AUTO"
            by_pts = container.format.name not in DECODING_ORDER_ONLY
            selector = Selector(clock, every_s, from_s, by_pts, stream.cctx.has_b_frames)
            decoder = GroupDecoder(stream.cctx)

            def packets() -> Iterator[Any]:
                try:
                    for packet in container.demux(stream):
                        decoder.broken |= packet.is_corrupt
                        if packet.size:
                            yield packet
                except av.FFmpegError as error:
                    damage.append(f"damaged or truncated: reading stopped early ({error.strerror})")

            def frames() -> Iterator[tuple[float, Any]]:
                for group, following in itertools.pairwise(itertools.chain(in_groups(packets()), [[]])):
                    yield from decoder.decode(
                        selector.choose(group), not following or following[0].is_keyframe
                    )
                yield from decoder.drain()

            for time_s, frame in frames():
                if not delivered_s or time_s > delivered_s[-1]:
                    delivered_s.append(time_s)
                    yield self._shot(time_s, frame)
        if not clock.times_s or not (delivered_s or from_s):
            raise InputError(self.path, "no frame could be decoded")
        self.coverage = coverage = clock.coverage(self.declared_s)
        ends_s = [*delivered_s, coverage.length_s]
        lost = {ends_s[bisect.bisect(delivered_s, time_s)]: time_s for time_s in sorted(decoder.lost)[::-1]}
        coverage.gaps = sorted([*coverage.gaps, *((start_s, end_s) for end_s, start_s in lost.items())])
        damage += ["damaged or truncated: some frames did not decode cleanly"] * bool(decoder.broken or lost)
        coverage.damage = coverage.damage or next(iter(damage), None)

    def glimpses(self, every_s: float, side_px: int) -> Iterator[tuple[float, np.ndarray]]:
        """Frames roughly `every_s` apart. When that is long, it seeks, and reads little of the file."""
        if every_s < SEEK_S or not self.declared_s:
            yield from self.sample(every_s, side_px)
            return
        with self._open() as container:
            stream = container.streams.video[0]
            for time_s in np.arange(0, self.declared_s, every_s).tolist():
                with contextlib.suppress(av.FFmpegError, StopIteration):  # a damaged stretch
                    container.seek((stream.start_time or 0) + int(time_s / stream.time_base), stream=stream)
                    yield time_s, self._shot(time_s, next(container.decode(stream))).pixels(side_px)

    def _shot(self, time_s: float, frame: Any) -> Shot:
        shot = Shot(time_s, frame, self._pixel_shape)
        if self.size == (0, 0):
            self.size = shot.size
        return shot


def _declared_length_s(container: Any, stream: Any) -> float | None:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    # Matroska declares only when the file ends, which is not its length if it starts late.
    length_s = ((container.duration or 0) - max(container.start_time or 0, 0)) / av.time_base
    return length_s if length_s > 0 else None


def _parse_time(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment if moment.year >= 2000 and moment.tzinfo else None  # an unset clock reads 1904 or 1970
