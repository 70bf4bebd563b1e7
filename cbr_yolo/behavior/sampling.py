"""How densely to sample a user's footage when they do not say, and how long it will take."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from cbr_yolo.errors import InputError
from cbr_yolo.media.ahead import read_ahead
from cbr_yolo.media.cameras import camera_of, named_start
from cbr_yolo.media.files import is_photo
from cbr_yolo.media.photos import read_reduced
from cbr_yolo.media.video import Video
from cbr_yolo.report.pages import span_text
from cbr_yolo.runtime.accurate import AccurateDetector
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.follow import PATCHES_PER_S
from cbr_yolo.runtime.frames import FramePlan, plan_frames

EVERY_S, ARCHIVE_EVERY_S, TEACHER_EVERY_S = 0.5, 60.0, 300.0
DAY_S = 86400
WORTH_ESTIMATING_S, WORTH_ESTIMATING_FILES = 120, 100
PROBE = 6


def declared_lengths(files: Sequence[Path]) -> dict[Path, float]:
    """Each video's length by its header. One that does not open is for the run itself to report."""
    lengths_s = {}
    for path in itertools.filterfalse(is_photo, files):
        with contextlib.suppress(InputError):
            lengths_s[path] = Video(path).declared_s or 0.0
    return lengths_s


def default_every_s(lengths_s: Mapping[Path, float]) -> float:
    """Sparse if any one camera has more than a day of footage."""
    totals_s: Counter[Path] = Counter()
    for path, length_s in lengths_s.items():
        totals_s[camera_of(path) if named_start(path) else path.parent] += round(length_s)
    return ARCHIVE_EVERY_S if max(totals_s.values(), default=0) > DAY_S else EVERY_S


def estimate(
    files: Sequence[Path], lengths_s: Mapping[Path, float], detector: Detector, every_s: float
) -> str | None:
    """A sentence on the time that these files will take, from a few frames. None for a short job."""
    photos, footage_s = list(filter(is_photo, files)), sum(lengths_s.get(path, 0) for path in files)
    if footage_s < WORTH_ESTIMATING_S and len(files) < WORTH_ESTIMATING_FILES:
        return None
    plan, total_s = plan_frames(detector, every_s), 0.0
    longest = sorted((path for path in files if path in lengths_s), key=lambda path: -lengths_s[path])[:1]
    shots = (shot for path in longest for shot in Video(path).shots(every_s))
    probes = [
        (footage_s / every_s, plan, (shot.pixels(plan.side_px) for shot in shots)),
        (len(photos), FramePlan(detector), (read_reduced(path, detector.card.side_px)[0] for path in photos)),
    ]
    for count, own_plan, images in probes:
        moments_s = []
        # On a thread, as in the run itself, which then reuses the decoder's memory.
        with contextlib.suppress(InputError), contextlib.closing(images):
            for image in read_ahead(itertools.islice(images, PROBE), 1):
                if not own_plan.follows:
                    own_plan.detector(image)
                moments_s.append(time.perf_counter())
        moments_s = moments_s[len(moments_s) > 2 :]  # the second frame was decoded while the model compiled
        total_s += count * (moments_s[-1] - moments_s[0]) / max(1, len(moments_s) - 1) if moments_s else 0
    if plan.follows and isinstance(detector, AccurateDetector):
        total_s += footage_s * PATCHES_PER_S * detector.time_a_patch()
    parts = [f"{span_text(footage_s)} of video at one frame every {span_text(every_s)}"] * bool(footage_s)
    parts += [f"{len(photos)} photos"] * bool(photos)
    return f"Estimated time: about {span_text(max(1, round(total_s)))}, for {' and '.join(parts)}."
