"""`cbr-yolo adapt` as a function: footage in, a model for that farm out."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbr_yolo.adapt.agreement import agreement
from cbr_yolo.adapt.corrections import NO_BEHAVIOR, Correction, read_corrections, twin_of
from cbr_yolo.adapt.frames import Frame, pick_frames
from cbr_yolo.adapt.labelling import repair_labels
from cbr_yolo.adapt.proposals import choose_views, propose
from cbr_yolo.adapt.review import doubt, write_review
from cbr_yolo.adapt.tuning import fine_tune
from cbr_yolo.data.behaviors import BEHAVIORS, behavior_name
from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.errors import InputError
from cbr_yolo.media.files import find_footage
from cbr_yolo.media.footage import spread
from cbr_yolo.media.photos import fit_to
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.files import replacing
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runtime.card import CARD, CHECKPOINT, GRAPH
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.load import DEFAULT, find_checkpoint, load_detector, model_folder
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.mosaic import Picture
from cbr_yolo.training.package import package_model
from cbr_yolo.training.teacher import Teacher

DATASET, SHEETS, WORK = "dataset", "contact-sheets", "work"
FEWEST_FRAMES = 8
CORRECTED_SHARE = 0.5
"""Corrected frames fill at least this share of the training pictures."""


@dataclass(frozen=True)
class Adaptation:
    """`before` and `after` are agreement with the teacher. Unless `improved`, `out` holds the starting model."""

    out: Path
    before: float
    after: float
    kept_aside: int
    skipped: list[InputError]

    @property
    def improved(self) -> bool:
        """Whether the new model is the one that `out` holds."""
        return self.after >= self.before

    @property
    def summary(self) -> str:
        """The outcome, for a person."""
        outcome = (
            f"Use the adapted model with --weights {self.out}"
            if self.improved
            else f"That is no improvement, so {self.out} holds the starting model, unchanged."
        )
        return (
            f"Agreement with the teacher on {self.kept_aside} frames kept aside: {self.before:.0%} before, "
            f"{self.after:.0%} after. This is not accuracy.\n{outcome}\n"
            f"Look through {self.out / SHEETS}. To do better, correct the first frames in {self.out / DATASET} "
            "and run again with --labels."
        )


def adapt_to_farm(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    labels: str | Path | None = None,
    weights: str | Path = DEFAULT,
    minutes: float = 6.0,
    device: str = "cpu",
    progress: Progress = silent,
) -> Adaptation:
    """Label the footage with the teacher, fine-tune `weights` on it, and write a model folder.

    Each stage is kept in `out`, so an interrupted run resumes, and one with new `labels` repeats
    only what they change. `minutes` caps the fine-tuning.
    """
    out = Path(out)
    files = find_footage(inputs, leaving_out=out)
    corrections = read_corrections(Path(labels)) if labels else []
    start = model_folder(weights)
    student = load_detector(start)
    if tuple(map(behavior_name, student.card.classes)) != BEHAVIORS:
        raise InputError(
            weights, f"adapt needs a model whose classes are {', '.join(BEHAVIORS)}, in that order"
        )
    skipped: list[InputError] = []
    frames = pick_frames(files, skipped, progress)
    subject = files[0] if len(files) == 1 else files[0].parent
    if len(frames) < FEWEST_FRAMES:
        raise (
            skipped[0]
            if skipped and not frames
            else InputError(
                subject, f"too little footage: {len(frames)} frames, and {FEWEST_FRAMES} are needed"
            )
        )
    settings = {"footage": _digest(frame.image for frame in frames), "model": student.card.sha256}
    folder = RunFolder(out, "adapt", settings, [CARD, GRAPH, CHECKPOINT, DATASET, SHEETS, WORK])
    teacher = Teacher(device)
    folder.begin()

    proposals = _propose_all(teacher, student, frames, out / WORK, progress)
    corrected = _apply_corrections(corrections, frames, proposals)
    images = [frame.image for frame in frames]
    cows = repair_labels(
        teacher, student, images, proposals, [i in corrected for i in range(len(frames))], subject, progress
    )
    for index, correction in corrected.items():
        named = correction.classes != NO_BEHAVIOR
        cows[index].scores[named] = np.eye(len(BEHAVIORS))[correction.classes[named]]
    if not (out / DATASET).exists():  # a person may have corrected it in place
        write_review(out / DATASET, out / SHEETS, frames, cows, list(map(doubt, cows, proposals)))

    # Runs of three, since a frame between two training frames would prove little.
    uncorrected = [i for i in range(len(frames)) if i not in corrected] or list(range(len(frames)))
    aside = [i for n, i in enumerate(uncorrected[::-1]) if n % 24 < min(3, len(uncorrected) / 4)]
    taught = [i for i in range(len(frames)) if i not in aside]
    work = (
        out
        / WORK
        / f"model-{_digest([np.array(minutes), *(part for c in corrections for part in (c.frame.image, c.boxes, c.classes))])}"
    )
    if not (work / CHECKPOINT).exists():
        fitted = [fit_to(images[i], student.card.side_px) for i in taught]
        pictures = [
            Picture(image, cows[i].boxes * frame_box(image), cows[i].classes)
            for i, image in zip(taught, fitted, strict=True)
        ]
        boost = max(
            1,
            CORRECTED_SHARE / (1 - CORRECTED_SHARE) * (len(taught) - len(corrected)) / max(1, len(corrected)),
        )
        chances = [boost if i in corrected else 1 for i in taught]
        fine_tune(
            find_checkpoint(start),
            pictures,
            chances,
            work / CHECKPOINT,
            student.card.side_px,
            minutes,
            device,
            progress,
        )
    if not (work / CARD).exists():
        progress("Exporting", 0, None)
        rng = np.random.default_rng(0)
        varied = [as_recorded(images[i], 0.4, rng) for i in np.resize(spread(taught, 80), 80)]
        about = {"adapted_from": student.card.name, "frames": len(taught), "corrected_frames": len(corrected)}
        package_model(work / CHECKPOINT, work, varied, f"{student.card.name}, adapted", about)

    before, after = (
        agreement(model, [images[i] for i in aside], [cows[i] for i in aside])
        for model in (student, load_detector(work))
    )
    result = Adaptation(out, before, after, len(aside), skipped)
    for name in (GRAPH, CHECKPOINT, CARD):
        with replacing(out / name) as file:
            shutil.copyfile((work if result.improved else start) / name, file)
    folder.finish(
        agreement={"before": round(before, 4), "after": round(after, 4), "frames": len(aside)},
        improved=result.improved,
        frames=len(frames),
        corrected_frames=len(corrected),
        skipped=[{"file": error.subject, "cause": error.cause} for error in skipped],
    )
    return result


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def _propose_all(
    teacher: Teacher, student: Detector, frames: Sequence[Frame], work: Path, progress: Progress
) -> list[Detections]:
    """The slowest stage, so each frame's result is kept."""
    views, proposals = None, []
    for index, frame in enumerate(frames):
        progress("Labelling with the teacher", index, len(frames))
        kept = work / "proposals" / f"{index}.npy"
        if not kept.exists():
            views = views or choose_views(teacher.finder, [frame.image for frame in spread(frames, 6)])
            found = propose(teacher.finder, views, student, frame.image)
            with replacing(kept) as file:
                np.save(file, np.hstack([found.boxes, found.scores]))
        proposals.append(Detections(*np.hsplit(np.load(kept), [4])))
    return proposals


def _apply_corrections(
    corrections: Sequence[Correction], frames: list[Frame], proposals: list[Detections]
) -> dict[int, Correction]:
    """Put each correction in place of its frame's proposals, or add it as a frame. Returns them by index."""
    corrected: dict[int, Correction] = {}
    picked = list(frames)
    for correction in corrections:
        index = twin_of(correction, picked)
        if index is None or index in corrected:
            index = len(frames)
        frames[index : index + 1] = [correction.frame]
        proposals[index : index + 1] = [Detections(correction.boxes, np.ones((len(correction.boxes), 1)))]
        corrected[index] = correction
    return corrected
