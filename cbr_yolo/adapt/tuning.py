"""Fine-tune a detector on one farm's labelled frames."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbr_yolo.progress import Progress, silent
from cbr_yolo.training.barns import Barns, cow_free_patches, drawn_sprite
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.export import read_checkpoint
from cbr_yolo.training.loop import Schedule, fit
from cbr_yolo.training.mosaic import Mosaics, Picture
from cbr_yolo.training.objective import DetectorObjective, draw_batch, save_checkpoint

STEPS, BATCH, LEARNING_RATE = 700, 12, 6e-4
REHEARSAL = 0.15
"""The share of pictures with drawn cows. They keep alive the poses that the footage happens to lack."""
DRAWN_COWS = 400


def fine_tune(
    start: Path,
    pictures: Sequence[Picture],
    weights: Sequence[float],
    out: Path,
    side_px: int,
    minutes: float,
    device: str,
    progress: Progress = silent,
) -> None:
    """Write the checkpoint `out`, resuming from the state beside it. `weights` favor some pictures."""
    rng = np.random.default_rng(0)
    farm = Mosaics(pictures, zoom=(0.7, 1.3), weights=weights)
    patches = [patch for picture in pictures for patch in cow_free_patches(picture, rng)]
    barns = Barns(
        [], list(map(drawn_sprite, range(DRAWN_COWS))), patches or [np.full((8, 8, 3), 114, np.uint8)]
    )
    size = (round(side_px * 0.7 / 32) * 32, round(side_px * 0.55 / 32) * 32)

    def draw(rng: np.random.Generator) -> Picture:
        picture = (barns if rng.random() < REHEARSAL else farm).draw(size, rng)
        return replace(picture, image=as_recorded(picture.image, 0.6, rng))

    model = read_checkpoint(start)
    # The first layers see edges and textures, which no farm changes, and they cost the most to train.
    objective = DetectorObjective(model, device, frozen=len(model.yaml["backbone"]) // 2)
    schedule, state = (
        Schedule(STEPS, BATCH, LEARNING_RATE, weight_decay=0.01, minutes=minutes),
        out.with_suffix(".state"),
    )
    fit(objective, functools.partial(draw_batch, draw), schedule, state, device, progress=progress)
    save_checkpoint(model, out, side_px)
    state.unlink()
