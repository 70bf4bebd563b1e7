"""Hardware video decoding, where this machine and PyAV have it."""

from __future__ import annotations

import functools
import os
import sys
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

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
    """`av.open`, on the graphics chip if it takes the stream, and otherwise in software."""
    if device := _device():
        try:
            return av.open(source, hwaccel=HWAccel(device, allow_software_fallback=True), **options)
        except (av.FFmpegError, RuntimeError, ValueError):
            pass  # if the source is at fault, the second try says so
    return av.open(source, **options)
