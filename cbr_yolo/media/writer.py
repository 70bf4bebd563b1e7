"""Write video that a browser plays: H.264 in MP4, with each frame at its own time."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]], fps: float) -> None:
    """Encode (time, RGB) pairs at the first one's size. `fps` times the last, and a keyframe every 2 s."""
    tick = Fraction(1, 90000)
    with av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(
            "libx264",
            Fraction(fps).limit_denominator(1001),
            {"preset": "veryfast", "g": str(math.ceil(2 * fps))},
        )
        stream.cctx.pix_fmt, stream.cctx.time_base = "yuv420p", tick
        for index, (time_s, image) in enumerate(frames):
            if not index:
                stream.cctx.height, stream.cctx.width = (side + side % 2 for side in image.shape[:2])
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = round(time_s / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
