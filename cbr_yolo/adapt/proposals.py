"""Ask the teacher for cows in several views of each frame, and the starting model too."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cbr_yolo.adapt.frames import Frame
from cbr_yolo.data.boxes import frame_box, sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.footage import spread
from cbr_yolo.progress import Progress
from cbr_yolo.runs.files import replacing
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.training.finder import AnimalFinder, View
from cbr_yolo.training.teacher import VIEWS, tally, vote

TURNED = (View(1), View(2, mirrored=True), View(3))
TILES = tuple(View(window=(x, y, x + 0.6, y + 0.6)) for x, y in itertools.product((0, 0.4), repeat=2))
SMALL = 0.2
"""Tiles are worth their time when the smaller cows span less than this share of the frame."""


def choose_views(finder: AnimalFinder, images: Sequence[np.ndarray]) -> list[View]:
    """Try the views on a few frames. Turning helps only a camera that looks straight down."""
    found = {
        view: Detections.joined([finder(image, view, least=0.5) for image in images])
        for view in (View(), *TURNED)
    }
    upright = found[View()]
    views = [
        *VIEWS,
        *(view for view in TURNED if found[view].confidence.sum() > 0.8 * upright.confidence.sum()),
    ]
    if not len(upright) or np.quantile(sizes(upright.boxes).max(1), 0.25) < SMALL:
        views += TILES
    return views


def propose(finder: AnimalFinder, views: Sequence[View], student: Detector, image: np.ndarray) -> Detections:
    """Possible cows, in fractions of the frame.

    The two models fail in different ways: the teacher has seen more of the world, and the starting
    model has seen drawn cows from above. So each gives half of a box's score.
    """
    teachers = vote([finder(image, view) for view in views], views)
    own = [student(view.of(image)).scaled(1 / frame_box(image)) for view in VIEWS]
    students = vote(
        [Detections(view.back(found.boxes), found.scores) for view, found in zip(VIEWS, own, strict=True)],
        VIEWS,
    )
    boxes, votes = tally([teachers, students])
    return Detections(boxes, votes.mean(1, keepdims=True))[votes.max(1) > 0.1]


def propose_all(
    finder: AnimalFinder, student: Detector, frames: Sequence[Frame], work: Path, progress: Progress
) -> list[Detections]:
    """Proposals for every frame. This is the slowest stage, so each one is kept in `work`."""
    views, proposals = None, []
    for index, frame in enumerate(frames):
        progress("Labelling with the teacher", index, len(frames))
        kept = work / f"{index}.npy"
        if not kept.exists():
            views = views or choose_views(finder, [frame.image for frame in spread(frames, 6)])
            found = propose(finder, views, student, frame.image)
            with replacing(kept) as file:
                np.save(file, np.hstack([found.boxes, found.scores]))
        proposals.append(Detections(*np.hsplit(np.load(kept), [4])))
    return proposals
