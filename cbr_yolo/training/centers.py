"""What the accurate model's head is trained to predict, and its loss."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cbr_yolo.data.boxes import areas, centers, sizes
from cbr_yolo.nn.precision import fast_precision
from cbr_yolo.runtime.fusion import CELL_PX
from cbr_yolo.training.loop import Batch

FEATURE_STEP = 1 / 24
"""Features are kept as bytes, in steps of this size."""
SPREAD = 0.13
"""A center's deviation, as a share of its box's side."""


@dataclass(frozen=True)
class Example:
    """A picture's features as bytes, its boxes in pixels, and for each the classes that she may be."""

    features: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray


def as_bytes(features: np.ndarray) -> np.ndarray:
    """A quarter of the memory, for thousands of pictures."""
    return np.rint(features / FEATURE_STEP).clip(-127, 127).astype(np.int8)


def target_maps(example: Example) -> dict[str, np.ndarray]:
    """For each cell: how central it is to a cow, and that cow's distances, classes and weight."""
    rows, columns = (2 * side for side in example.features.shape[:2])
    heat, weights = np.zeros((2, rows, columns), np.float32)
    distances = np.ones((rows, columns, 4), np.float32)
    classes = np.ones((rows, columns, example.classes.shape[1]), bool)
    boxes = example.boxes / CELL_PX
    for index in np.argsort(-areas(boxes)):  # a smaller cow takes the cells that she shares
        box = boxes[index]
        middle = centers(box).astype(int).clip(0, (columns - 1, rows - 1))
        deviation = (SPREAD * sizes(box)).clip(0.45)
        x1, y1 = (middle - 3 * deviation).astype(int).clip(0)
        x2, y2 = (middle + 3 * deviation + 1).astype(int).clip(max=(columns, rows))
        y, x = np.mgrid[y1:y2, x1:x2]
        bell = np.exp(-(((x - middle[0]) / deviation[0]) ** 2 + ((y - middle[1]) / deviation[1]) ** 2) / 2)
        window, own = (slice(y1, y2), slice(x1, x2)), bell >= np.maximum(heat[y1:y2, x1:x2], 0.03)
        heat[window] = np.maximum(heat[window], bell)
        weights[window][own] = (bell / bell.sum())[own]
        distances[window][own] = ((np.stack([x, y, x, y], -1) + 0.5 - box) * (1, 1, -1, -1))[own]
        classes[window][own] = example.classes[index]
    return {"heat": heat, "weights": weights, "distances": distances.clip(0.1), "classes": classes}


def batches_of(examples: Sequence[Example]) -> Callable[[int, np.random.Generator], Batch]:
    """Random batches, for `fit`, of examples of one size."""

    def make_batch(count: int, rng: np.random.Generator) -> Batch:
        chosen = [examples[index] for index in rng.choice(len(examples), count)]
        maps = [{"features": example.features, **target_maps(example)} for example in chosen]
        return {name: torch.from_numpy(np.stack([one[name] for one in maps])) for name in maps[0]}

    return make_batch


class CenterObjective(nn.Module):
    """Focal loss on the centers, IoU loss on the boxes, and cross-entropy on the behaviors.

    `log_priors` are added to the classes' logits in the loss alone (Menon et al. 2021), so that the head
    does not learn how common each is.
    """

    def __init__(self, head: nn.Module, log_priors: Sequence[float] = (0.0,)) -> None:
        super().__init__()
        self.head, self.log_priors = head, log_priors

    def forward(self, batch: Batch) -> Tensor:
        with fast_precision(batch["features"].device) as precision:
            kind = torch.bfloat16 if precision._enabled else torch.float32
            maps = self.head(batch["features"].to(kind).mul_(FEATURE_STEP)).float()
        logits, heat = maps[..., 0], batch["heat"]
        peaks, chance = heat == 1, logits.sigmoid()
        focal = torch.where(
            peaks,
            -((1 - chance) ** 2) * F.logsigmoid(logits),
            -(chance**2) * (1 - heat) ** 4 * F.logsigmoid(-logits),
        )
        near = batch["weights"] > 0
        said, true = maps[near][:, 1:5].clamp(max=6).exp(), batch["distances"][near]
        shared = _area(torch.minimum(said, true))
        overlap = shared / (_area(said) + _area(true) - shared)
        # A cow may be any of several classes: one of unknown behavior is all of them, and costs nothing.
        behaviors = (maps[near][:, 5:] + maps.new_tensor(self.log_priors)).log_softmax(1)
        wrong = -behaviors.masked_fill(~batch["classes"][near], -1e4).logsumexp(1)
        each = -1.5 * overlap.log() + wrong - 0.03 * behaviors.mean(1)
        return (focal.sum() + each @ batch["weights"][near]) / peaks.sum().clamp(min=len(heat))


def _area(distances: Tensor) -> Tensor:
    return (distances[:, 0] + distances[:, 2]) * (distances[:, 1] + distances[:, 3])
