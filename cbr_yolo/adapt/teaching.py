"""Teach the accurate model's head from marked frames, and measure it on those that it was not shown."""

from __future__ import annotations

import copy
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from cbr_yolo.adapt.clicks import Tally, tally
from cbr_yolo.adapt.examples import frame_examples, label_cows
from cbr_yolo.adapt.labels import MarkedFrame, own_behaviors
from cbr_yolo.adapt.places import fit_places
from cbr_yolo.data.behaviors import starting_classes
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.footage import spread
from cbr_yolo.media.photos import read_reduced
from cbr_yolo.nn.center_head import CenterHead
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runtime.accurate import AccurateDetector
from cbr_yolo.runtime.card import ENCODER, ModelCard
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.runtime.scenes import describe_scene
from cbr_yolo.training.centers import CenterObjective, Example, batches_of
from cbr_yolo.training.heads import read_head, with_head, write_accurate
from cbr_yolo.training.loop import Schedule, fit

VIEWS, MOST_VIEWS = 240, 1200
STEPS, BATCH, LEARNING_RATE = 150, 8, 8e-4
MOST_SCENES = 40
FOLDS = 3
MOST_LEFT_OUT = 10
"""In each fold. More would cost time, and add little."""
THRESHOLDS = np.arange(0.14, 0.56, 0.02).round(2)

Answers = list[tuple[MarkedFrame, Detections]]


def teach(
    start: Path, frames: Sequence[MarkedFrame], out: Path, device: str, progress: Progress = silent
) -> ModelCard:
    """Write the model folder `out`, whose card has the figures before and after.

    Each of a few heads learns from all but some frames, and is tested on those. The mean of their weights
    is what is saved.
    """
    card, encoder = ModelCard.read(start), CpuEngine(start / ENCODER, fixed_shapes=0)
    first = read_head(start, len(card.classes))
    before = AccurateDetector(card, with_head(encoder, first))
    classes = [*card.classes, *own_behaviors(frames, card.classes)]
    used, rng = {name for frame in frames for name in frame.behaviors if name}, np.random.default_rng(0)
    views = min(MOST_VIEWS, max(VIEWS, 12 * len(frames)))
    examples, boxed = [], []
    for frame in frames:
        image = read_reduced(frame.photo, card.side_px)[0]
        boxes, allowed = label_cows(frame, image, before, classes, used)
        boxed.append(replace(frame, boxes=boxes))
        examples.append(frame_examples(image, boxes, allowed, encoder, -(-views // len(frames)), rng))
        progress("Studying the marked frames", len(examples), len(frames))

    heads, answers, folds = [], list[Answers](), min(FOLDS, len(frames))
    for fold in range(folds):
        progress("Learning from them", fold, folds)
        left_out = range(fold, len(frames), folds) if folds > 1 else range(0)
        shown = [example for index, own in enumerate(examples) if index not in left_out for example in own]
        heads.append(
            _trained(with_classes(first, card.classes, classes), shown, STEPS * views // VIEWS, fold, device)
        )
        places = fit_places([frame for index, frame in enumerate(boxed) if index not in left_out])
        own_card = replace(card, classes=classes, places=vars(places) if places else None)
        taught = AccurateDetector(own_card, with_head(encoder, heads[-1]))
        answers.append([_answer(taught, frames[index]) for index in spread(left_out, MOST_LEFT_OUT)])

    usual, tested = before.threshold, [answer for fold in answers for answer in fold]
    about: dict[str, object] = {
        "adapted_from": card.name,
        "marked_frames": len(frames),
        "left_out_frames": len(tested),
    }
    if tested:
        # A fold's threshold is chosen without it, or its figure would flatter.
        others = [[answer for other in answers if other is not fold for answer in other] for fold in answers]
        parts = [
            _tally(own, classes, best_threshold(rest, classes, usual))
            for own, rest in zip(answers, others, strict=True)
        ]
        after = sum(parts, Tally())
        untaught = _tally([_answer(before, frame) for frame, _ in tested], card.classes, usual)
        about |= {"before": vars(untaught), "after": vars(after)}
    threshold = best_threshold(tested, classes, usual)
    name = card.name.removesuffix(", taught") + ", taught"
    places = fit_places(boxed)
    pictures = [read_reduced(frame.photo, 640)[0] for frame in spread(frames, MOST_SCENES)]
    scenes = [*card.scenes, describe_scene(pictures), *(describe_scene([picture]) for picture in pictures)]
    card = replace(
        card,
        scenes=scenes,
        places=vars(places) if places else None,
        name=name,
        classes=classes,
        threshold=threshold,
        fast=None,
        about=about,
    )
    return write_accurate(_mean_head(heads), start / ENCODER, card, out)


def best_threshold(answers: Answers, classes: Sequence[str], usual: float) -> float:
    """The middle of those that do about as well as the best: on a few frames, the very best is luck."""
    if not answers:
        return usual
    scores = np.array([_tally(answers, classes, threshold).f1 for threshold in THRESHOLDS])
    return round(float(np.average(THRESHOLDS, weights=np.exp((scores - scores.max()) / 0.015))), 3)


def with_classes(head: CenterHead, old: Sequence[str], new: Sequence[str]) -> CenterHead:
    """A copy, in which each added behavior begins as a less likely twin of lying or of standing."""
    rows = starting_classes(old, new)
    state = head.state_dict()
    for name in ("behaviors.1.weight", "behaviors.1.bias", "probe.weight", "probe.bias"):
        state[name] = state[name][rows]
    state["behaviors.1.bias"][len(old) :] -= 1
    wider = CenterHead(head.channels, len(new))
    wider.load_state_dict(state)
    return wider


def _trained(head: CenterHead, examples: Sequence[Example], steps: int, seed: int, device: str) -> CenterHead:
    allowed = np.concatenate([example.classes for example in examples])
    allowed = allowed[~allowed.all(1)]
    log_priors = np.log(allowed.sum(0) + 0.03 * len(allowed) + 1)
    for module in head.modules():  # one camera's statistics would unsettle all that it knows
        if isinstance(module, nn.BatchNorm2d):
            module.requires_grad_(False)
    torch.manual_seed(seed)
    schedule = Schedule(steps, BATCH, LEARNING_RATE, weight_decay=0.0, seed=seed)
    with tempfile.TemporaryDirectory() as scratch:
        fit(
            CenterObjective(head, log_priors.tolist()),
            batches_of(examples),
            schedule,
            Path(scratch) / "training.state",
            device,
        )
    return head


def _mean_head(heads: Sequence[CenterHead]) -> CenterHead:
    mean = copy.deepcopy(heads[0])
    for own, *theirs in zip(mean.parameters(), *(head.parameters() for head in heads), strict=True):
        own.data = torch.stack(theirs).mean(0).detach()
    return mean


def _answer(detector: AccurateDetector, frame: MarkedFrame) -> tuple[MarkedFrame, Detections]:
    image = read_reduced(frame.photo, detector.card.side_px)[0]
    return frame, detector.cows(detector.map_cows(image), image, THRESHOLDS[0])


def _tally(answers: Answers, classes: Sequence[str], threshold: float) -> Tally:
    return sum(
        (tally(frame, found[found.confidence >= threshold], classes) for frame, found in answers), Tally()
    )
