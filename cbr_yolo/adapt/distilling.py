"""Distill the accurate model's answers on one camera into a YOLO, which is quick enough for every frame."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from ultralytics.nn.tasks import DetectionModel

from cbr_yolo.adapt.frames import Frame
from cbr_yolo.data.behaviors import behavior_name, is_lying, looks_lying, starting_classes
from cbr_yolo.data.boxes import areas, frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.photos import fit_to
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runtime.card import CARD, CHECKPOINT, ModelCard
from cbr_yolo.training.barns import Barns, cow_free_patches
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.export import read_checkpoint
from cbr_yolo.training.loop import Schedule, fit
from cbr_yolo.training.mosaic import Mosaics, Picture
from cbr_yolo.training.objective import DetectorObjective, draw_batch, save_checkpoint
from cbr_yolo.training.package import package_model
from cbr_yolo.training.sprites import drawn_sprite

STEPS, BATCH, LEARNING_RATE = 700, 12, 6e-4
PICTURE = (448, 352)
REHEARSAL = 0.15
"""The share of pictures with drawn cows. They keep alive the poses that the footage happens to lack."""
DRAWN_COWS = 300
SMALLEST_COW_PX = 28
SIDES_PX = (640, 1280)
STATE = "training.state"


def side_for(frames: Sequence[Frame], cows: Sequence[Detections]) -> int:
    """The frame's longer side at which nine cows in ten are large enough for a YOLO."""
    shares = [
        np.sqrt(areas(found.boxes * frame_box(frame.image))) / max(frame.image.shape)
        for frame, found in zip(frames, cows, strict=True)
    ]
    return int(
        np.clip(32 * round(SMALLEST_COW_PX / np.quantile(np.concatenate(shares), 0.1) / 32), *SIDES_PX)
    )


def distill(
    start: Path,
    frames: Sequence[Frame],
    cows: Sequence[Detections],
    classes: Sequence[str],
    out: Path,
    minutes: float,
    device: str,
    progress: Progress = silent,
) -> None:
    """Make the model folder `out` from the YOLO's folder `start`, carrying on from whatever is there."""
    side_px, lies, pictures = side_for(frames, cows), np.array([is_lying(name) for name in classes]), []
    for frame, found in zip(frames, cows, strict=True):
        image, down = fit_to(frame.image, side_px), looks_lying(found.scores, classes)
        labels = (found.scores * (lies == down[:, None])).argmax(1)
        pictures.append(Picture(image, found.boxes * frame_box(image), labels))

    if not (out / CHECKPOINT).exists():
        model = with_classes(read_checkpoint(start / CHECKPOINT), classes)
        # The first layers see edges and textures, which no farm changes, and they cost the most to train.
        objective = DetectorObjective(model, device, frozen=len(model.yaml["backbone"]) // 2)
        schedule = Schedule(STEPS, BATCH, LEARNING_RATE, weight_decay=0.01, minutes=minutes)
        make_batch = functools.partial(draw_batch, _picture_source(pictures))
        fit(objective, make_batch, schedule, out / STATE, device, progress=progress)
        save_checkpoint(model, out / CHECKPOINT, side_px)
        (out / STATE).unlink()
    if not (out / CARD).exists():
        progress("Exporting", 0, None)
        rng, name = np.random.default_rng(0), ModelCard.read(start).name
        varied = [as_recorded(pictures[index].image, 0.4, rng) for index in rng.choice(len(pictures), 48)]
        about = {"adapted_from": name, "frames": len(pictures)}
        package_model(out / CHECKPOINT, out, varied, f"{name.removesuffix(', adapted')}, adapted", about)


def with_classes(model: Any, classes: Sequence[str]) -> Any:
    """The model with these classes. Each added one begins as a twin of lying or of standing."""
    old = [behavior_name(name) for name in model.names.values()]
    if old != list(classes):
        rows = starting_classes(old, classes)
        known, model = model.state_dict(), DetectionModel(model.yaml, nc=len(classes), verbose=False)
        model.load_state_dict(
            {
                name: known[name] if known[name].shape == fresh.shape else known[name][rows]
                for name, fresh in model.state_dict().items()
            }
        )
    model.names = dict(enumerate(classes))
    return model


def _picture_source(pictures: Sequence[Picture]) -> Callable[[np.random.Generator], Picture]:
    farm = Mosaics(pictures, zoom=(0.7, 1.3))
    patches = [patch for picture in pictures for patch in cow_free_patches(picture, np.random.default_rng(0))]
    barns = Barns(list(map(drawn_sprite, range(DRAWN_COWS))), patches or [np.full((8, 8, 3), 114, np.uint8)])

    def draw(rng: np.random.Generator) -> Picture:
        picture = (barns if rng.random() < REHEARSAL else farm).draw(PICTURE, rng)
        return replace(picture, image=as_recorded(picture.image, 0.5, rng))

    return draw
