"""A live camera, read on its own thread. Its address, which may hold a password, stays in this module."""

from __future__ import annotations

import contextlib
import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import av

from cbr_yolo.errors import InputError
from cbr_yolo.media.hardware import open_for_decoding
from cbr_yolo.media.photos import check_size
from cbr_yolo.media.shots import Shot

STALL_S = 5.0
MOST_BEHIND_S = 4.0
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 30.0
_OPTIONS = {
    "rtsp_transport": "tcp",
    "protocol_whitelist": "rtsp,rtsps,rtp,srtp,tcp,tls,http,https,crypto",  # never a file of this machine
    "analyzeduration": "1000000",
}


class Stream(threading.Thread):
    """Calls `deliver` with one frame in every `every_s`, timed in seconds since 1970, until `stop` is set.

    `deliver` returns False if it had to drop the frame. `announce` hears when the camera comes and goes.
    """

    def __init__(
        self,
        name: str,
        url: str,
        every_s: float,
        deliver: Callable[[Shot], bool],
        stop: threading.Event,
        announce: Callable[[str], None],
    ) -> None:
        super().__init__(name=name, daemon=True)
        if not re.match(r"(?i)(rtsps?|https?)://", url):
            raise InputError(
                f"camera {name}", "its url must begin with rtsp://, rtsps://, http:// or https://"
            )
        self._open = lambda: open_for_decoding(url, options=_OPTIONS, timeout=(2 * STALL_S, STALL_S))
        self.every_s, self.deliver, self.stop, self.announce = every_s, deliver, stop, announce
        self.counts = {"frames": 0, "dropped": 0, "connections": 0}
        self._last_slot = -1

    def run(self) -> None:
        wait_s, said = FIRST_RETRY_S, ""
        while not self.stop.is_set():
            began, frames = time.monotonic(), self.counts["frames"]
            try:
                self._read()
                cause = "the stream ended"
            except (av.FFmpegError, OSError, ValueError, IndexError, InputError) as error:
                # The error's own text has the address in it.
                cause = (
                    "no picture in time"
                    if isinstance(error, av.ExitError)
                    else getattr(error, "strerror", None) or "no usable picture"
                )
            had_frames = self.counts["frames"] > frames
            wait_s = FIRST_RETRY_S if had_frames and time.monotonic() - began > 2 * STALL_S else wait_s
            if not self.stop.is_set() and (had_frames or cause != said):
                self.announce(f"{self.name}: {cause}. Trying again.")
            said = cause
            self.stop.wait(wait_s)
            wait_s = min(2 * wait_s, LAST_RETRY_S)

    def _read(self) -> None:
        with self._open() as container:
            stream, zero_s = container.streams.video[0], math.inf
            stream.cctx.skip_frame = "NONREF"
            for number, frame in enumerate(self._frames(container, stream)):
                if not number:
                    self.counts["connections"] += 1
                    self.announce(f"{self.name}: connected.")
                # The frame that arrived soonest ties the stream's clock to ours. A long delay ties it afresh.
                arrival_s, stamp_s = time.time(), frame.time or 0.0
                behind_s = arrival_s - stamp_s - zero_s
                if (
                    behind_s < 0
                    or behind_s > MOST_BEHIND_S
                    or frame.time is None
                    or "jpeg" in stream.cctx.name
                ):
                    zero_s = arrival_s - stamp_s
                slot = math.floor((zero_s + stamp_s) / self.every_s)
                if slot > self._last_slot:
                    self._last_slot = slot
                    check_size(self.name, frame.width, frame.height)
                    taken = self.deliver(
                        Shot(zero_s + stamp_s, frame, float(stream.sample_aspect_ratio or 1))
                    )
                    self.counts["frames" if taken else "dropped"] += 1

    def _frames(self, container: Any, stream: Any) -> Iterator[Any]:
        for packet in container.demux(stream):
            if self.stop.is_set():
                return
            with contextlib.suppress(av.InvalidDataError):  # a lost packet, which the next keyframe mends
                yield from (frame for frame in packet.decode() if not frame.is_corrupt)
