"""Run the detector over one video or photo. This is the slow stage, so a run keeps its result."""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.ahead import read_ahead
from cbr_yolo.media.clock import photo_time, stamp_in
from cbr_yolo.media.files import is_photo
from cbr_yolo.media.photos import fit_to, read_reduced, to_jpeg
from cbr_yolo.media.video import Coverage, Video
from cbr_yolo.runtime.detector import Detector

EXAMPLES = 4
EXAMPLE_PX = 640


@dataclass(frozen=True)
class Observation:
    """Raw detections for each sampled frame, in the source's own pixels.

    A photo has one sample and no `coverage`. `examples` holds a few samples' frames as JPEG.
    """

    size: tuple[int, int]
    times_s: np.ndarray
    frames: list[Detections]
    coverage: Coverage | None
    start: datetime | None
    examples: dict[int, bytes]

    def to_bytes(self) -> bytes:
        """The stored form: NumPy's `.npz`, with no pickles."""
        facts = {
            "size": self.size,
            "coverage": self.coverage and asdict(self.coverage),
            "start": self.start and self.start.isoformat(),
        }
        file = io.BytesIO()
        np.savez(
            file,
            allow_pickle=False,
            facts=json.dumps(facts),
            times_s=self.times_s,
            counts=[len(found) for found in self.frames],
            rows=np.concatenate(
                [np.hstack([found.boxes, found.scores]) for found in self.frames], dtype=np.float32
            ),
            **{f"example{sample}": np.frombuffer(jpeg, np.uint8) for sample, jpeg in self.examples.items()},
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Observation:
        """The reverse of `to_bytes`."""
        parts = np.load(io.BytesIO(stored))
        facts = json.loads(parts["facts"].item())
        return cls(
            tuple(facts["size"]),
            parts["times_s"],
            [
                Detections(rows[:, :4], rows[:, 4:])
                for rows in np.split(parts["rows"], parts["counts"].cumsum()[:-1])
            ],
            facts["coverage"] and Coverage(**facts["coverage"]),
            facts["start"] and datetime.fromisoformat(facts["start"]),
            {
                int(key.removeprefix("example")): parts[key].tobytes()
                for key in parts
                if key.startswith("example")
            },
        )


def observe(
    path: Path,
    detector: Detector,
    every_s: float,
    keep_examples: bool,
    on_sample: Callable[[tuple[int, int], float, float | None], None],
) -> Observation:
    """`on_sample` gets the frame's size, its time and the video's length, before each detection."""

    def detect(image: np.ndarray, size: tuple[int, int]) -> Detections:
        return detector(image).scaled(np.tile(size, 2) / frame_box(image))

    if is_photo(path):
        image, size = read_reduced(path, detector.card.side_px)
        on_sample(size, 0, None)
        jpegs = {0: to_jpeg(fit_to(image, EXAMPLE_PX))} if keep_examples else {}
        return Observation(size, np.zeros(1), [detect(image, size)], None, photo_time(path), jpegs)

    video = Video(path)
    times_s, frames = [], []
    examples: dict[int, np.ndarray] = {}
    step = 1
    for sample, (time_s, image) in enumerate(read_ahead(video.sample(every_s, detector.card.side_px))):
        on_sample(video.size, time_s, video.declared_s)
        times_s.append(time_s)
        frames.append(detect(image, video.size))
        if keep_examples and sample % step == 0:  # evenly spread, without knowing the length
            examples[sample] = image
            if len(examples) > EXAMPLES:
                step *= 2
                examples = {kept: picture for kept, picture in examples.items() if kept % step == 0}
    jpegs = {sample: to_jpeg(fit_to(image, EXAMPLE_PX)) for sample, image in examples.items()}
    return Observation(
        video.size, np.array(times_s), frames, video.coverage, stamp_in(path.name) or video.created, jpegs
    )
