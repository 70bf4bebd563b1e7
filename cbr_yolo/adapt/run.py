"""`cbr-yolo adapt` as a function: footage and a few marked frames in, a model for that camera out."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from cbr_yolo.adapt.agreement import agreement, keep_aside
from cbr_yolo.adapt.clicks import Tally
from cbr_yolo.adapt.distilling import distill
from cbr_yolo.adapt.frames import Frame, pick_frames
from cbr_yolo.adapt.labels import MarkedFrame, own_behaviors, read_labels
from cbr_yolo.adapt.result import LEAST_AGREEMENT, Adaptation
from cbr_yolo.adapt.review import frames_to_click, review_order, write_dataset, write_sheets
from cbr_yolo.adapt.teaching import teach
from cbr_yolo.data.behaviors import BEHAVIORS, behavior_name
from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.errors import InputError
from cbr_yolo.paths import WEIGHTS
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.files import copy_file
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runs.inputs import DATASET, SHEETS, TO_CLICK, find_footage
from cbr_yolo.runtime.card import CARD, CHECKPOINT, ENCODER, FAST, GRAPH, TENSORS, ModelCard, file_hash
from cbr_yolo.runtime.load import DEFAULT, accurate_folder, load_detector, model_folder
from cbr_yolo.training.heads import write_accurate_card
from cbr_yolo.training.torch_engine import check_device

WORK = "work"
FEWEST_FRAMES, FEWEST_COWS = 8, 12
"""To distill from."""


def adapt_to_farm(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    labels: str | Path | None = None,
    weights: str | Path = DEFAULT,
    minutes: float = 6.0,
    device: str = "cpu",
    progress: Progress = silent,
    announce: Callable[[str], None] = lambda message: None,
) -> Adaptation:
    """Teach the accurate model from `labels`, distill it into a fast one for video, and write a model folder.

    Each stage is kept in `out`, so an interrupted run resumes. `minutes` caps the fast model's training.
    """
    out, files, device = Path(out), find_footage(inputs), check_device(device)
    marked = read_labels(Path(labels)) if labels else []
    start, student = _starting_models(weights)
    outputs = [CARD, GRAPH, TENSORS, ENCODER, FAST, DATASET, SHEETS, TO_CLICK, WORK]
    folder = RunFolder(out, "adapt", {"model": ModelCard.read(start).sha256}, outputs)
    skipped: list[InputError] = []
    frames = pick_frames(files, skipped, progress)
    if not frames:
        raise skipped[0]
    folder.begin()

    result = Adaptation(
        out, len(marked), 0, None, None, False, None, [], skipped, own_behaviors(marked, BEHAVIORS)
    )
    if marked:
        result = _teach(start, marked, result, device, progress)
    if not (out / CARD).exists():
        _install(start, ModelCard.read(start), out)
    detector, answers = load_detector(out, device=device), []
    for frame in frames:
        answers.append(detector(frame.image).scaled(1 / frame_box(frame.image)))
        progress("Finding the cows in the footage", len(answers), len(frames))
    order, classes = review_order(frames, answers, detector.card.classes), detector.card.classes
    ranked = [(frames[index], answers[index].sure()) for index in order]
    write_sheets(out / SHEETS, ranked, classes)
    if not (out / DATASET).exists():  # a person may have corrected it in place
        write_dataset(out / DATASET, ranked, classes)
    result = replace(
        result, click_next=frames_to_click([frame for frame, _ in ranked], marked, out / TO_CLICK)
    )

    # A YOLO that was named can only be meant to be trained, even on stills.
    if any(frame.photo is None for frame in frames) or not accurate_folder(weights):
        sightings = sum(len(found.sure()) for found in answers)
        if len(frames) < FEWEST_FRAMES or sightings < FEWEST_COWS:
            announce(
                f"Too little for a fast model: {sightings} sightings of a cow in {len(frames)} frames. "
                f"That takes {FEWEST_COWS} in {FEWEST_FRAMES}."
            )
        else:
            announce(f"The accurate model is saved in {out}. A fast one for video follows.")
            result = replace(
                result, agreement=_distill(student, frames, answers, out, minutes, device, progress)
            )
    folder.finish(
        skipped,
        frames=len(frames),
        marked_frames=len(marked),
        left_out={
            "frames": result.kept_aside,
            "before": result.before and vars(result.before),
            "after": result.after and vars(result.after),
        },
        improved=result.improved,
        agreement=result.agreement,
        click_next=result.click_next,
    )
    return result


def _starting_models(weights: str | Path) -> tuple[Path, Path]:
    """The folders of the accurate model and of the YOLO. `weights` names one, and the other is shipped."""
    if accurate := accurate_folder(weights):
        return accurate, model_folder(DEFAULT)
    student = model_folder(weights)
    if tuple(map(behavior_name, ModelCard.read(student).classes)) != BEHAVIORS:
        raise InputError(
            weights, f"adapt needs a model whose classes are {', '.join(BEHAVIORS)}, in that order"
        )
    return WEIGHTS / DEFAULT, student


def _teach(
    start: Path, marked: Sequence[MarkedFrame], result: Adaptation, device: str, progress: Progress
) -> Adaptation:
    """The folder's model is replaced only by one that did better than `start` on the frames left out."""
    facts = [
        (file_hash(f.photo), f.points.tolist(), f.behaviors, f.boxes is None or f.boxes.tolist())
        for f in marked
    ]
    work = result.out / WORK / f"taught-{_digest([repr(facts).encode()])}"
    card = ModelCard.read(work) if (work / CARD).exists() else teach(start, marked, work, device, progress)
    before, after = (Tally(**card.about[key]) if key in card.about else None for key in ("before", "after"))
    improved = before is None or after is None or after.score > before.score
    if improved:
        if after and after.cows:
            card.about["clicked_recall"] = round(after.found / after.cows, 3)
        _install(work, card, result.out)
    return replace(
        result, kept_aside=card.about["left_out_frames"], before=before, after=after, improved=improved
    )


def _distill(
    student: Path,
    frames: Sequence[Frame],
    answers: Sequence[Detections],
    out: Path,
    minutes: float,
    device: str,
    progress: Progress,
) -> float:
    """Write `out/fast`, and have the card name it if it agrees. Returns its agreement."""
    card, aside = write_accurate_card(replace(ModelCard.read(out), fast=None), out), keep_aside(len(frames))
    recipe = repr((card.sha256, ModelCard.read(student).sha256, minutes)).encode()
    work = out / WORK / f"fast-{_digest([recipe, *(frame.image.tobytes() for frame in frames)])}"
    shown = [index for index in range(len(frames)) if index not in aside]
    cows = [answers[index].sure() for index in shown]
    distill(student, [frames[index] for index in shown], cows, card.classes, work, minutes, device, progress)
    fast = load_detector(work)
    share = agreement(fast, [frames[index] for index in aside], [answers[index] for index in aside])
    _copy(work, out / FAST, (GRAPH, CHECKPOINT, CARD))
    if share >= LEAST_AGREEMENT:
        write_accurate_card(replace(card, fast=fast.card.sha256), out)
    return round(share, 4)


def _install(source: Path, card: ModelCard, out: Path) -> None:
    """Make that accurate model the folder's. It has no fast one until one is distilled from it."""
    _copy(source, out, (ENCODER, GRAPH, TENSORS))
    about = {key: value for key, value in card.about.items() if key != "replaces"}
    write_accurate_card(replace(card, fast=None, about=about), out)


def _copy(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        copy_file(source / name, target / name)


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]
