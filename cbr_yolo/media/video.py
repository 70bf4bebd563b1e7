"""Sample a video by its frames' own timestamps, and keep account of what it covered."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import av
import numpy as np

from cbr_yolo.errors import InputError, reading

# A pause is a gap in the recording when it is longer than both of these.
GAP_S = 1.0
GAP_FRAMES = 5
SEEK_S = 5.0


@dataclass
class Coverage:
    """How long a video runs, where it has no picture, and what was wrong with it."""

    length_s: float = 0.0
    gaps: list[tuple[float, float]] = field(default_factory=list)
    damage: str | None = None

    def durations(self, times_s: np.ndarray) -> np.ndarray:
        """The time that each sample stands for: until the next sample, a gap, or the end."""
        stops = np.sort([*times_s, *(start for start, _ in self.gaps), self.length_s, np.inf])
        return np.minimum(stops[np.searchsorted(stops, times_s, "right")], self.length_s) - times_s


class Video:
    """One recording. `coverage` is complete once `sample` has run to its end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.coverage = Coverage()
        with self._open() as container:
            stream = container.streams.video[0]
            self.declared_s = _declared_length_s(container, stream)
            self.created = _parse_time(container.metadata.get("creation_time"))
            self._period_s = 1 / float(stream.guessed_rate or stream.average_rate or 25)
            self._pixel_shape = float(stream.sample_aspect_ratio or 1)
        self._converter = av.video.reformatter.VideoReformatter()
        self.size = (0, 0)
        """Width and height as a player shows them, known from the first frame on."""

    def _open(self) -> Any:
        with reading(self.path, av.FFmpegError, what="not a video that can be read"):
            if not self.path.stat().st_size:
                raise InputError(self.path, "the file is empty")
            # A file can be a playlist in disguise, and must not make us fetch what it lists.
            options = {"protocol_whitelist": "file"}
            container = av.open(str(self.path.absolute()), options=options, metadata_errors="ignore")
        if not container.streams.video or container.streams.video[0].codec_context is None:
            container.close()
            raise InputError(self.path, "the file has no picture")
        return container

    def sample(self, every_s: float, side_px: int) -> Iterator[tuple[float, np.ndarray]]:
        """Yield the time and RGB pixels of the first frame in each interval, at most `side_px` wide.

        Only those frames are converted, straight to that size.
        """
        last_slot = -1
        for time_s, frame in self._frames():
            slot = math.floor((time_s + 1e-3) / every_s)  # some containers round to milliseconds
            if slot > last_slot:
                last_slot = slot
                yield time_s, self._pixels(frame, side_px)

    def glimpses(self, every_s: float, side_px: int) -> Iterator[tuple[float, np.ndarray]]:
        """Frames roughly `every_s` apart. When that is long, it jumps between keyframes."""
        if every_s < SEEK_S or not self.declared_s:
            yield from self.sample(every_s, side_px)
            return
        with self._open() as container:
            stream = container.streams.video[0]
            for time_s in np.arange(0, self.declared_s, every_s):
                with contextlib.suppress(av.FFmpegError, StopIteration):  # a damaged stretch
                    container.seek((stream.start_time or 0) + int(time_s / stream.time_base), stream=stream)
                    yield float(time_s), self._pixels(next(container.decode(stream)), side_px)

    def _pixels(self, frame: Any, side_px: int) -> np.ndarray:
        turns = round(frame.rotation / 90) % 4
        shown = frame.width * self._pixel_shape, frame.height
        if self.size == (0, 0):
            self.size = round(shown[turns % 2]), round(shown[1 - turns % 2])
        width, height = (max(1, round(side * min(1, side_px / max(shown)))) for side in shown)
        rgb = self._converter.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=1)
        return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), turns))

    def _frames(self) -> Iterator[tuple[float, Any]]:
        """Every frame that decodes, with its time from the first one."""
        times: list[float] = []
        origin_s, period_s = None, self._period_s
        self.coverage = Coverage()
        for frame in self._decode():
            expected_s = times[-1] + period_s if times else 0.0
            if frame.pts is None:
                time_s = expected_s
            elif origin_s is None or frame.time - origin_s < expected_s - GAP_S - period_s:
                origin_s, time_s = frame.time - expected_s, expected_s  # the start, or a clock that was reset
            else:
                # AVI has only decoding order, so its stamps can run a little backward.
                time_s = max(frame.time - origin_s, times[-1])
            times.append(time_s)
            yield time_s, frame
        if not times:
            raise InputError(self.path, "no frame could be decoded")
        steps = np.diff(np.unique(times))
        period_s = float(np.median(steps)) if len(steps) else period_s
        self.coverage.length_s = times[-1] + period_s
        pauses = np.flatnonzero(np.diff(times) > max(GAP_S, GAP_FRAMES * period_s))
        self.coverage.gaps = [(times[i] + period_s, times[i + 1]) for i in pauses]
        if self.declared_s and self.declared_s - self.coverage.length_s > max(GAP_S, GAP_FRAMES * period_s):
            self.coverage.damage = (
                f"truncated: it ends at {self.coverage.length_s:.1f} s "
                f"of the {self.declared_s:.1f} s that it declares"
            )

    def _decode(self) -> Iterator[Any]:
        with self._open() as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            for packet in self._packets(container, stream):
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    frames, broken = [], True
                else:
                    broken = (packet is not None and packet.is_corrupt) or any(f.is_corrupt for f in frames)
                if broken:
                    self.coverage.damage = "damaged or truncated: some frames did not decode cleanly"
                yield from frames

    def _packets(self, container: Any, stream: Any) -> Iterator[Any]:
        """The stream's packets up to any break in the file, then None to drain the decoder."""
        try:
            yield from (packet for packet in container.demux(stream) if packet.size)
        except av.FFmpegError as error:
            self.coverage.damage = f"damaged or truncated: reading stopped early ({error.strerror})"
        yield None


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
