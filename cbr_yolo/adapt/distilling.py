"""Fine-tune a detector on one farm's labelled frames."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbr_yolo.adapt.labelling import Labelled
from cbr_yolo.data.boxes import frame_box
from cbr_yolo.media.photos import fit_to
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runtime.card import CARD, CHECKPOINT, ModelCard
from cbr_yolo.training.barns import Barns, cow_free_patches, drawn_sprite
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.export import read_checkpoint
from cbr_yolo.training.loop import Schedule, fit
from cbr_yolo.training.mosaic import Mosaics, Picture
from cbr_yolo.training.objective import DetectorObjective, draw_batch, save_checkpoint
from cbr_yolo.training.package import package_model

STEPS, BATCH, LEARNING_RATE = 700, 12, 6e-4
REHEARSAL = 0.15
"""The share of pictures with drawn cows. They keep alive the poses that the footage happens to lack."""
DRAWN_COWS = 300
STATE = "training.state"


def fine_tune(
    start: Path,
    labelled: Labelled,
    aside: Sequence[int],
    out: Path,
    minutes: float,
    device: str,
    progress: Progress = silent,
) -> None:
    """Make the model folder `out` from the model folder `start`, carrying on from whatever is there."""
    card = ModelCard.read(start)
    taught = [index for index in range(len(labelled.frames)) if index not in aside]
    pictures = []
    for index in taught:
        image, cows = fit_to(labelled.frames[index].image, card.side_px), labelled.cows[index]
        pictures.append(Picture(image, cows.boxes * frame_box(image), cows.classes))
    corrected = np.array(labelled.corrected)[taught]

    if not (out / CHECKPOINT).exists():
        # Doubtful frames are seen less, and the corrected ones at least as often as all the others.
        weights = np.exp(-np.array(labelled.doubts)[taught])
        weights[corrected] = max(1, weights[~corrected].sum() / max(1, corrected.sum()))
        model = read_checkpoint(start / CHECKPOINT)
        # The first layers see edges and textures, which no farm changes, and they cost the most to train.
        objective = DetectorObjective(model, device, frozen=len(model.yaml["backbone"]) // 2)
        schedule = Schedule(STEPS, BATCH, LEARNING_RATE, weight_decay=0.01, minutes=minutes)
        make_batch = functools.partial(draw_batch, _picture_source(pictures, weights, card.side_px))
        fit(objective, make_batch, schedule, out / STATE, device, progress=progress)
        save_checkpoint(model, out / CHECKPOINT, card.side_px)
        (out / STATE).unlink()
    if not (out / CARD).exists():
        progress("Exporting", 0, None)
        rng = np.random.default_rng(0)
        varied = [as_recorded(pictures[index].image, 0.4, rng) for index in rng.choice(len(pictures), 80)]
        about = {"adapted_from": card.name, "frames": len(taught), "corrected_frames": int(corrected.sum())}
        package_model(out / CHECKPOINT, out, varied, f"{card.name}, adapted", about)


def _picture_source(
    pictures: Sequence[Picture], weights: np.ndarray, side_px: int
) -> Callable[[np.random.Generator], Picture]:
    farm = Mosaics(pictures, zoom=(0.7, 1.3), weights=weights.tolist())
    patches = [patch for picture in pictures for patch in cow_free_patches(picture, np.random.default_rng(0))]
    barns = Barns(list(map(drawn_sprite, range(DRAWN_COWS))), patches or [np.full((8, 8, 3), 114, np.uint8)])
    size = (round(side_px * 0.7 / 32) * 32, round(side_px * 0.55 / 32) * 32)

    def draw(rng: np.random.Generator) -> Picture:
        picture = (barns if rng.random() < REHEARSAL else farm).draw(size, rng)
        return replace(picture, image=as_recorded(picture.image, 0.6, rng))

    return draw
