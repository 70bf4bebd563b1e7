"""Hardware video decoding, where this machine and PyAV have it."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import sys
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.codec.hwaccel import HWAccel, hwdevices_available

from cbr_yolo.media.photos import MOST_PIXELS
from cbr_yolo.media.selection import LONGEST_GROUP

SWITCH = "CBR_YOLO_HWACCEL"


@functools.cache
def _device() -> str | None:
    if chosen := os.environ.get(SWITCH):
        return None if chosen == "none" else chosen
    usual = {"darwin": ["videotoolbox"], "win32": ["d3d11va"]}.get(sys.platform) or [
        name
        for name, node in (("cuda", "/dev/nvidiactl"), ("vaapi", "/dev/dri/renderD128"))
        if Path(node).exists()
    ]
    return next((name for name in usual if name in hwdevices_available()), None)


def open_for_decoding(source: str, **options: Any) -> Any:
    """`av.open`, on the graphics chip if that decodes this source exactly as software does."""
    if device := _device():
        # If the source is at fault, the last try says so.
        with contextlib.suppress(av.FFmpegError, RuntimeError, ValueError, LookupError):
            with av.open(source, hwaccel=HWAccel(device), **options) as trial:
                alike = _decodes_alike(trial)
            if alike:
                return av.open(source, hwaccel=HWAccel(device), **options)
    return av.open(source, **options)


def _decodes_alike(container: Any) -> bool:
    """A chip may accept a stream and then garble it without an error, as NVIDIA's does with gray H.264."""
    chip = container.streams.video[0].cctx
    packets = itertools.islice(container.demux(video=0), LONGEST_GROUP)
    keyframe = next((packet for packet in packets if packet.is_keyframe), None)
    if chip is None or keyframe is None or chip.width * chip.height > MOST_PIXELS:
        return False
    software: Any = av.CodecContext.create(chip.name, "r")
    software.extradata = chip.extradata
    frames = [(codec.decode(keyframe) + codec.decode(None))[0] for codec in (chip, software)]
    small = [
        frame.to_ndarray(width=160, height=120, format="rgb24", interpolation="AREA") for frame in frames
    ]
    return np.array_equal(*small)
