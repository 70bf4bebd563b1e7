"""Choose which frames to sample, and decode no packet that they do not need.

A file is taken one group at a time: a keyframe and the packets that lean on it.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import av

from cbr_yolo.media.timing import FrameClock

LONGEST_GROUP = 600
KEYFRAMES_FROM_S = 3.0
"""Denser samples must be evenly spaced, because motion is measured from them."""
WORTH_A_RESTART = 8
"""Leaving out a group's tail means restarting the decoder, which costs about this many packets."""


@dataclass
class Group:
    """`wanted` maps a place in the group to its time.

    A place is a packet's own if `ordered`. Otherwise the file does not say which packet is shown
    when, and places count the frames as they leave the decoder.
    """

    packets: list[Any]
    wanted: dict[int, float]
    ordered: bool
    decoded: int = 0


def in_groups(packets: Iterable[Any]) -> Iterator[list[Any]]:
    """Split before each keyframe."""
    group: list[Any] = []
    for packet in packets:
        if group and (packet.is_keyframe or len(group) >= LONGEST_GROUP):
            yield group
            group = []
        group.append(packet)
    if group:
        yield group


class Selector:
    """One frame in each interval: a keyframe if they come often enough, and else the first."""

    def __init__(
        self, clock: FrameClock, every_s: float, from_s: float, by_pts: bool, reorders: bool
    ) -> None:
        self.clock, self.every_s, self.from_s = clock, every_s, from_s
        self.by_pts, self.reorders = by_pts, reorders
        self._last_slot, self._started = -1, False

    def _slot(self, time_s: float) -> int:
        return math.floor((time_s + 1e-3) / self.every_s)  # some containers round to milliseconds

    def choose(self, packets: list[Any]) -> Group:
        """Time the group's packets, and pick from them."""
        places = [place for place, packet in enumerate(packets) if not packet.is_discard]
        stamped = self.by_pts and all(packet.pts is not None for packet in packets)
        if stamped:
            places.sort(key=lambda place: packets[place].pts)
        stamps = [packets[place].pts if stamped else packets[place].dts for place in places]
        tick_s = float(packets[0].time_base)
        times_s = self.clock.advance([stamp and stamp * tick_s for stamp in stamps])
        self._started |= packets[0].is_keyframe

        # A frame shown before its keyframe leans on the last group, which may not have been decoded.
        first = places.index(0) if packets[0].is_keyframe and 0 in places else 0
        candidates = list(zip(places, times_s, strict=True))[first:]
        span_s = times_s[-1] - times_s[0] + self.clock.period_s if times_s else 0
        if (
            packets[0].is_keyframe
            and len(packets) < LONGEST_GROUP
            and max(span_s, KEYFRAMES_FROM_S) <= self.every_s
        ):
            candidates = candidates[:1]
        wanted = {}
        for place, time_s in candidates:
            if self._started and self._slot(time_s) > self._last_slot:
                self._last_slot = self._slot(time_s)
                if time_s >= self.from_s:
                    wanted[place] = time_s
        return Group(packets, wanted, stamped or not self.reorders)


class GroupDecoder:
    """Decodes groups in turn.

    `broken` says whether any packet failed, and `lost` holds the samples that did.
    """

    def __init__(self, codec: Any) -> None:
        self.codec, self.broken = codec, False
        self.lost: set[float] = set()
        self._owners: dict[int, tuple[Group, int]] = {}
        self._recent: deque[range] = deque()
        self._serial = 0

    def decode(self, group: Group, next_is_key: bool) -> Iterator[tuple[float, Any]]:
        """The wanted frames that are ready. Some come out with the next group."""
        count, needed = len(group.packets), max(group.wanted, default=-1) + 1
        if (
            (needed > 1 and not group.ordered)
            or not next_is_key
            or (needed and count - needed < WORTH_A_RESTART)
        ):
            needed = count
        self.lost.update(group.wanted.values())
        self._recent.append(range(self._serial, self._serial + needed))
        for place, packet in enumerate(group.packets[:needed]):
            self._owners[self._serial] = group, place
            packet.pts, packet.dts = self._serial, None  # so that a frame names its packet
            self._serial += 1
            self.codec.skip_frame = "NONREF" if group.ordered and place not in group.wanted else "DEFAULT"
            yield from self._frames(packet)
        if 0 < needed < count or (not needed and self._owners):
            yield from self.drain()
        while len(self._recent) > 64:
            for serial in self._recent.popleft():
                self._owners.pop(serial, None)

    def drain(self) -> Iterator[tuple[float, Any]]:
        """The frames still inside the decoder, which then starts afresh."""
        yield from self._frames(None)
        self.codec.flush_buffers()
        self._owners.clear()

    def _frames(self, packet: Any) -> Iterator[tuple[float, Any]]:
        try:
            frames = self.codec.decode(packet)
        except av.FFmpegError:
            frames, self.broken = [], True
        for frame in frames:
            self.broken |= frame.is_corrupt
            if frame.pts in self._owners:
                group, place = self._owners.pop(frame.pts)
                time_s = group.wanted.get(place if group.ordered else group.decoded)
                group.decoded += 1
                if time_s is not None:
                    self.lost.discard(time_s)
                    yield time_s, frame
