"""`cbr-yolo adapt` as a function: footage in, a model for that farm out."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbr_yolo.adapt.agreement import agreement, keep_aside
from cbr_yolo.adapt.corrections import read_corrections
from cbr_yolo.adapt.frames import pick_frames
from cbr_yolo.adapt.labelling import label_frames
from cbr_yolo.adapt.proposals import propose_all
from cbr_yolo.adapt.review import write_review
from cbr_yolo.adapt.tuning import fine_tune
from cbr_yolo.data.behaviors import BEHAVIORS, behavior_name
from cbr_yolo.errors import InputError
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.files import replacing
from cbr_yolo.runs.folder import MANIFEST, RunFolder
from cbr_yolo.runs.inputs import DATASET, SHEETS, find_footage
from cbr_yolo.runtime.card import CARD, CHECKPOINT, GRAPH
from cbr_yolo.runtime.load import DEFAULT, load_detector, model_folder
from cbr_yolo.training.teacher import Teacher

WORK = "work"
FEWEST_FRAMES = 8


@dataclass(frozen=True)
class Adaptation:
    """`before` and `after` are the starting and the new model's agreement with the teacher."""

    out: Path
    before: float
    after: float
    kept_aside: int
    skipped: list[InputError]

    @property
    def improved(self) -> bool:
        """Whether `out` holds the new model. Otherwise it holds the starting one."""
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
            f"Look through {self.out / SHEETS}. To do better, correct the first frames in "
            f"{self.out / DATASET} and run again with --labels."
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
    files = find_footage(inputs)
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
    if skipped and not frames:
        raise skipped[0]
    if len(frames) < FEWEST_FRAMES:
        raise InputError(subject, f"too little footage: {len(frames)} frames, and {FEWEST_FRAMES} are needed")
    settings = {"footage": _digest(frame.image for frame in frames), "model": student.card.sha256}
    folder = RunFolder(out, "adapt", settings, [CARD, GRAPH, CHECKPOINT, DATASET, SHEETS, WORK])
    teacher = Teacher(device)
    folder.begin()

    proposals = propose_all(teacher.finder, student, frames, out / WORK / "proposals", progress)
    try:
        labelled = label_frames(teacher, student, frames, proposals, corrections, subject, progress)
    except InputError:
        if not folder.earlier:  # the user will come back with other footage, which this folder would refuse
            shutil.rmtree(out / WORK)
            (out / MANIFEST).unlink()
        raise
    if not (out / DATASET).exists():  # a person may have corrected it in place
        write_review(out / DATASET, out / SHEETS, labelled)

    aside = keep_aside(labelled)
    fixes = [part for fix in corrections for part in (fix.frame.image, fix.boxes, fix.classes)]
    work = out / WORK / f"model-{_digest([np.array(minutes, float), *fixes])}"
    fine_tune(start, labelled, aside, work, minutes, device, progress)
    before, after = (agreement(model, labelled, aside) for model in (student, load_detector(work)))
    result = Adaptation(out, before, after, len(aside), skipped)
    for name in (GRAPH, CHECKPOINT, CARD):
        with replacing(out / name) as file:
            shutil.copyfile((work if result.improved else start) / name, file)
    folder.finish(
        skipped,
        agreement={"before": round(before, 4), "after": round(after, 4), "frames": len(aside)},
        improved=result.improved,
        frames=len(frames),
        corrected_frames=len(corrections),
    )
    return result


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]
