"""The learners that take pictures: a network, a student of one, an ensemble, or frozen features."""

from __future__ import annotations

import copy
import math
import zlib
from collections.abc import Callable

import cv2
import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cbr_yolo.bcs.crops import GRAY
from cbr_yolo.data.splits import held_out
from cbr_yolo.nn.classifier import Classifier, Ensemble, distillation_loss, ordinal_loss
from cbr_yolo.nn.precision import as_batch, fast_precision, forward_for_loss
from cbr_yolo.runs.files import replacing
from cbr_yolo.runtime.card import TENSORS
from cbr_yolo.runtime.scorer import Network
from cbr_yolo.training.loop import Batch, Schedule, fit
from cbr_yolo.training.onnx_files import export_graph
from cbr_yolo.training.scorers.lesson import Lesson, with_limits
from cbr_yolo.training.scorers.networks import build_classifier
from cbr_yolo.training.scorers.recipes import Recipe
from cbr_yolo.training.scorers.regressors import best_model

BATCH = 16
SPARED_FOR_SHARES = 0.2


class _Objective(nn.Module):
    def __init__(
        self, network: Classifier, recipe: Recipe, scores: np.ndarray, teacher: Classifier | None
    ) -> None:
        super().__init__()
        self.learning, self.recipe = nn.Sequential(network.body, network.head), recipe
        self.scores, self.taught = (
            torch.from_numpy(scores),
            (network, teacher),
        )  # a tuple stays out of the state

    def forward(self, batch: Batch) -> Tensor:
        network, teacher = self.taught
        features = (
            batch["features"] if "features" in batch else network.fixed_features(as_batch(batch["img"]))
        )
        logits = forward_for_loss(self.learning, features)
        if self.recipe.ordinal:
            loss = ordinal_loss(logits, batch["cls"], self.scores.to(logits.device))
        else:
            loss = F.cross_entropy(logits, batch["cls"], label_smoothing=self.recipe.smoothing)
        if teacher is None:
            return loss
        with torch.no_grad():
            chances = forward_for_loss(teacher.to(logits.device), as_batch(batch["img"]))[0]
        return 0.3 * loss + 0.7 * distillation_loss(logits, chances.clamp(min=1e-8).log())


def _varied(image: np.ndarray, is_color: bool, rng: np.random.Generator) -> np.ndarray:
    """Mirrored, shifted and turned a little. Only color pictures change in brightness."""
    side, amount = len(image), 1.0 if is_color else 0.3
    affine = cv2.getRotationMatrix2D(
        (side / 2, side / 2), rng.normal(0, 10) * amount, np.exp(rng.normal(0, 0.07) * amount)
    )
    affine[:, 2] += rng.normal(0, 0.03, 2) * side * amount
    image = cv2.flip(image, 1) if rng.random() < 0.5 else np.asarray(image)
    image = cv2.warpAffine(image, affine, (side, side), borderValue=GRAY if is_color else (0, 0, 128))
    return cv2.convertScaleAbs(image, alpha=rng.uniform(0.7, 1.3)) if is_color else image


@torch.no_grad()
def _through(
    part: Callable[[Tensor], Tensor], lesson: Lesson, rows: np.ndarray, mirrored: bool = False
) -> Tensor:
    outputs = []
    for start in range(0, len(rows), BATCH):
        lesson.progress("Computing features", start, len(rows))
        images = as_batch(torch.from_numpy(lesson.inputs[rows[start : start + BATCH]])).to(lesson.device)
        with fast_precision(lesson.device):
            outputs.append(part(images.flip(3) if mirrored else images).cpu())
    return torch.cat(outputs)


def _train(recipe: Recipe, lesson: Lesson) -> Classifier:
    torch.manual_seed(0)
    network, rows = build_classifier(recipe, len(lesson.classes)), lesson.rows
    if recipe.after:
        network.head = copy.deepcopy(_train(recipe.relative(recipe.after), lesson).head)
    teacher = _train(recipe.relative(recipe.teacher), lesson) if recipe.teacher else None
    classes, fixed = torch.from_numpy(lesson.class_of(rows)), list[Tensor]()

    def make_batch(count: int, rng: np.random.Generator) -> Batch:
        picks = rng.integers(len(rows), size=count)
        if not recipe.frozen_layers:
            images = [_varied(lesson.inputs[row], recipe.takes == "pixels", rng) for row in rows[picks]]
            return {"img": torch.from_numpy(np.stack(images)), "cls": classes[picks]}
        if (
            not fixed
        ):  # frozen layers give the same answer every time, so they run once for each view and its mirror
            network.frozen.to(lesson.device)
            fixed.extend(
                _through(network.fixed_features, lesson, rows, mirrored) for mirrored in (False, True)
            )
        return {
            "features": torch.stack([fixed[rng.integers(2)][pick] for pick in picks]),
            "cls": classes[picks],
        }

    schedule = Schedule(
        math.ceil(recipe.epochs * len(rows) / BATCH),
        BATCH,
        recipe.learning_rate,
        0.01,
        orthogonal=recipe.muon,
    )
    state = lesson.work / f"{recipe.name}-{zlib.crc32(rows.tobytes()):08x}.state"
    objective = _Objective(network, recipe, lesson.classes, teacher)
    fit(objective, make_batch, schedule, state, lesson.device, progress=lesson.progress, losses=lesson.losses)
    return network.cpu().eval()


def _ensemble(recipe: Recipe, lesson: Lesson) -> Ensemble:
    """The shares maximize the likelihood of cows that no member was trained on."""
    spared = held_out(lesson.groups[lesson.rows], SPARED_FOR_SHARES, 0)
    members = [_train(recipe.relative(name), lesson.only(lesson.rows[~spared])) for name in recipe.members]
    rows, ensemble = lesson.rows[spared], Ensemble(members).to(lesson.device)
    said = torch.stack([_through(lambda x, one=one: one(x)[0], lesson, rows).float() for one in members], -1)  # type: ignore[misc]
    likelihoods, shares = said[range(len(rows)), lesson.class_of(rows)] + 1e-6, ensemble.cpu().shares
    for _ in range(20):  # expectation-maximization, stopped early since the cows are few
        shares.copy_(F.normalize(likelihoods * shares, p=1).mean(0))
    return ensemble


def _on_frozen_features(recipe: Recipe, lesson: Lesson) -> Classifier:
    network = build_classifier(recipe, 1).to(lesson.device)
    cache = lesson.work / f"{recipe.name}-features.npy"
    if not cache.exists():  # they hold nothing that was learned, so every fold may share them
        everything = np.arange(len(lesson.inputs))
        with replacing(cache) as file:
            np.save(
                file,
                _through(
                    lambda x: network.fixed_features(x).float().mean((2, 3)), lesson, everything
                ).numpy(),
            )
    features = np.load(cache)[lesson.rows]
    spread = features.std(0).mean() + 1e-6
    ridge, _ = best_model(lesson, features / spread, "ridge", classify=False)
    weights = {"weight": torch.tensor(ridge.coef_[None] / spread), "bias": torch.tensor([ridge.intercept_])}
    network.cpu().head.get_submodule("2").load_state_dict(weights)
    return network


def learn_pictures(recipe: Recipe, lesson: Lesson) -> Network:
    """Train, export, and leave the torch weights in the lesson's folder, for Grad-CAM."""
    network = {"frozen": _on_frozen_features, "ensemble": _ensemble}.get(recipe.learner, _train)(
        recipe, lesson
    )
    lesson.work.mkdir(parents=True, exist_ok=True)
    tensors = {
        name: value.contiguous()
        for name, value in network.state_dict().items()
        if not name.startswith("frozen.encoder")
    }
    safetensors.torch.save_file(tensors, lesson.work / TENSORS)
    graph = export_graph(
        network, torch.zeros(1, 3, recipe.side_px, recipe.side_px), ["columns", "description"]
    )
    return with_limits(
        graph.SerializeToString(), {} if recipe.learner == "frozen" else {"classes": lesson.classes}, lesson
    )
