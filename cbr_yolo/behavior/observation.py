"""Run the detector over one video or photo. This is the slow stage, so a run keeps its result."""

from __future__ import annotations

import functools
import io
import itertools
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from cbr_yolo.behavior.check import CHECK_PX, SecondLook, times_to_check
from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.ahead import read_ahead
from cbr_yolo.media.cameras import named_start
from cbr_yolo.media.clock import photo_time
from cbr_yolo.media.photos import fit_to, read_reduced, to_jpeg
from cbr_yolo.media.shots import Shot
from cbr_yolo.media.timing import Coverage
from cbr_yolo.media.video import Video
from cbr_yolo.runs.batch import Parts
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.follow import Pixels
from cbr_yolo.runtime.frames import plan_frames

Photo = tuple[np.ndarray, tuple[int, int], datetime | None]
PART = 50
FOLLOWED_PART_S = 300
"""Longer, because a fresh start forgets the cows."""
READ_AHEAD = 24
EXAMPLES = 4
EXAMPLE_PX = 640


@dataclass(frozen=True)
class Observation:
    """Raw detections for each sampled frame, in the source's own pixels.

    A photo has one sample and no `coverage`. `examples` holds a few samples' frames as JPEG, and
    `checks` what a second look found in a few. `model` is the hash of the model, which 0.2.1 did not store.
    """

    size: tuple[int, int]
    times_s: np.ndarray
    frames: list[Detections]
    coverage: Coverage | None
    start: datetime | None
    examples: dict[int, bytes]
    checks: dict[int, Detections] = field(default_factory=dict)
    model: str | None = None

    def to_bytes(self) -> bytes:
        """The stored form: NumPy's `.npz`, with no pickles."""
        facts = {
            "size": self.size,
            "coverage": self.coverage and asdict(self.coverage),
            "start": self.start and self.start.isoformat(),
            "model": self.model,
        }
        file = io.BytesIO()
        np.savez(
            file,
            allow_pickle=False,
            facts=json.dumps(facts),
            times_s=self.times_s,
            counts=[len(found) for found in self.frames],
            rows=np.concatenate([_as_rows(found) for found in self.frames]),
            **{f"example{sample}": np.frombuffer(jpeg, np.uint8) for sample, jpeg in self.examples.items()},
            **{f"check{sample}": _as_rows(found) for sample, found in self.checks.items()},
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Observation:
        """The reverse of `to_bytes`."""
        parts = np.load(io.BytesIO(stored))
        facts = json.loads(parts["facts"].item())

        def by_sample(prefix: str) -> dict[int, np.ndarray]:
            return {int(key.removeprefix(prefix)): parts[key] for key in parts if key.startswith(prefix)}

        return cls(
            tuple(facts["size"]),
            parts["times_s"],
            [_from_rows(rows) for rows in np.split(parts["rows"], parts["counts"].cumsum()[:-1])],
            facts["coverage"] and Coverage(**facts["coverage"]),
            facts["start"] and datetime.fromisoformat(facts["start"]),
            {sample: jpeg.tobytes() for sample, jpeg in by_sample("example").items()},
            {sample: _from_rows(rows) for sample, rows in by_sample("check").items()},
            facts.get("model"),
        )


def _as_rows(found: Detections) -> np.ndarray:
    return np.hstack([found.boxes, found.scores], dtype=np.float32)


def _from_rows(rows: np.ndarray) -> Detections:
    return Detections(rows[:, :4], rows[:, 4:])


def load_photo(path: Path, side_px: int) -> Photo:
    """Everything that is read from a photo's file."""
    return *read_reduced(path, side_px), photo_time(path)


def observe_photo(
    photo: Photo, detector: Detector, keep_example: bool, second_look: SecondLook | None
) -> Observation:
    """A photo is one sample. It may be larger than the detector needs, for the second look."""
    image, size, taken = photo
    small = fit_to(image, min(detector.card.side_px, max(image.shape)))
    return Observation(
        size,
        np.zeros(1),
        [in_pixels(detector(small), small, size)],
        None,
        taken,
        {0: to_jpeg(fit_to(small, EXAMPLE_PX))} if keep_example else {},
        {0: in_pixels(second_look(image), image, size)} if second_look else {},
        detector.card.sha256,
    )


def observe_video(
    path: Path,
    detector: Detector,
    every_s: float,
    keep_examples: bool,
    second_look: SecondLook | None,
    on_sample: Callable[[tuple[int, int], float, float | None], None],
    parts: Parts,
) -> Observation:
    """`on_sample` gets the frame's size, its time and the video's length, before each detection.

    A video is done in parts, each of which starts afresh, so a resumed run finds what an unbroken one does.
    """
    plan, video, from_s = plan_frames(detector, every_s), Video(path), 0.0
    part_samples = round(FOLLOWED_PART_S / every_s) if plan.follows else PART
    first = 0
    for earlier in map(Observation.from_bytes, parts.done):
        video.size, from_s = earlier.size, earlier.times_s[-1] + 1e-6
        first += len(earlier.frames)
    expected = (video.declared_s or 0) / every_s
    shown = np.arange(EXAMPLES * keep_examples) * (expected // EXAMPLES or 1)
    due_s = [t for t in times_to_check(video.declared_s or 0, every_s) if t >= from_s or not first]

    def prepared(shot: Shot) -> tuple[float, Pixels]:
        pixels = functools.cache(shot.pixels)
        pixels(plan.side_px)  # on the reader's thread
        return shot.time_s, pixels

    samples = enumerate(read_ahead(map(prepared, video.shots(every_s, from_s)), READ_AHEAD), first)
    while True:
        detect, times_s, frames, examples, checks = plan.start(), [], [], {}, {}
        for sample, (time_s, pixels) in itertools.islice(samples, part_samples):
            on_sample(video.size, time_s, video.declared_s)
            times_s.append(time_s)
            frames.append(detect(time_s, pixels).scaled(np.tile(video.size, 2)))
            if sample in shown:
                examples[sample] = to_jpeg(fit_to(pixels(EXAMPLE_PX), EXAMPLE_PX))
            if second_look and due_s and time_s >= due_s[0]:
                due_s = [t for t in due_s if t > time_s]
                checks[sample] = in_pixels(second_look(pixels(CHECK_PX)), pixels(CHECK_PX), video.size)
        last = Observation(
            video.size, np.array(times_s), frames, None, None, examples, checks, detector.card.sha256
        )
        if len(frames) < part_samples:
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
        {sample: found for part in done for sample, found in part.checks.items()},
        done[0].model,
    )


def in_pixels(found: Detections, image: np.ndarray, size: tuple[int, int]) -> Detections:
    """From the pixels of a small copy to those of its source, of (width, height)."""
    return found.scaled(np.tile(size, 2) / frame_box(image))
