"""Run the detector over one video or photo. This is the slow stage, so a run keeps its result."""

from __future__ import annotations

import io
import itertools
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.ahead import read_ahead
from cbr_yolo.media.cameras import named_start
from cbr_yolo.media.clock import photo_time
from cbr_yolo.media.photos import fit_to, read_reduced, to_jpeg
from cbr_yolo.media.timing import Coverage
from cbr_yolo.media.video import Video
from cbr_yolo.runs.batch import Parts
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.still import WhenChanged

Photo = tuple[np.ndarray, tuple[int, int], datetime | None]
PART = 50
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


def load_photo(path: Path, side_px: int) -> Photo:
    """Everything that is read from a photo's file."""
    return *read_reduced(path, side_px), photo_time(path)


def observe_photo(photo: Photo, detector: Detector, keep_example: bool) -> Observation:
    """A photo is one sample."""
    image, size, taken = photo
    jpegs = {0: to_jpeg(fit_to(image, EXAMPLE_PX))} if keep_example else {}
    return Observation(size, np.zeros(1), [in_pixels(detector(image), image, size)], None, taken, jpegs)


def observe_video(
    path: Path,
    detector: Detector,
    every_s: float,
    keep_examples: bool,
    on_sample: Callable[[tuple[int, int], float, float | None], None],
    parts: Parts,
) -> Observation:
    """`on_sample` gets the frame's size, its time and the video's length, before each detection.

    A video is done in parts, each of which starts afresh, so a resumed run finds what an unbroken one does.
    """
    side_px = detector.card.side_px
    video, from_s = Video(path), 0.0
    if parts.done:
        video.size = Observation.from_bytes(parts.done[0]).size
        from_s = Observation.from_bytes(parts.done[-1]).times_s[-1] + 1e-6
    shown = np.arange(EXAMPLES * keep_examples) * ((video.declared_s or 0) / every_s // EXAMPLES or 1)
    samples = read_ahead(video.sample(every_s, side_px, from_s), 32)  # it decodes while the model compiles
    while True:
        detect, times_s, frames, examples = WhenChanged(detector), [], [], {}
        for sample, (time_s, image) in enumerate(itertools.islice(samples, PART), PART * len(parts.done)):
            on_sample(video.size, time_s, video.declared_s)
            times_s.append(time_s)
            frames.append(in_pixels(detect(image), image, video.size))
            if sample in shown:
                examples[sample] = to_jpeg(fit_to(image, EXAMPLE_PX))
        last = Observation(video.size, np.array(times_s), frames, None, None, examples)
        if len(frames) < PART:
            break
        parts.add(last.to_bytes())
    # Until the decoder has given its memory back, the parts are held only in their stored form.
    done = [*map(Observation.from_bytes, parts.done), last]
    return Observation(
        video.size,
        np.concatenate([part.times_s for part in done]),
        [found for part in done for found in part.frames],
        video.coverage,
        named_start(path) or video.created,
        {sample: jpeg for part in done for sample, jpeg in part.examples.items()},
    )


def in_pixels(found: Detections, image: np.ndarray, size: tuple[int, int]) -> Detections:
    """From the pixels of a small copy to those of its source, of (width, height)."""
    return found.scaled(np.tile(size, 2) / frame_box(image))
