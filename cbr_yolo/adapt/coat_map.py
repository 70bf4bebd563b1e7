"""Repair labels with DINOv2's features: learn this farm's cows and floor, then look again.

The sure cows and the ground that nothing points at teach a linear classifier of small cells. Its
map of where cows are confirms faint boxes, refutes false ones, and shows cows that have no box.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from cbr_yolo.data.boxes import centers, sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.photos import fit_to
from cbr_yolo.nn.precision import as_batch
from cbr_yolo.training.features import PATCH_PX, Features

CELLS_ACROSS = 48
SURE_COW = 0.6
POSSIBLE_COW = 0.2
CELLS_PER_FRAME = 250
CORRECTED_WEIGHT = 5.0
ROUNDS = 2


def cell_features(features: Features, image: np.ndarray) -> np.ndarray:
    """Rows x columns x features."""
    fitted = fit_to(image, CELLS_ACROSS * PATCH_PX)
    cells = [max(1, round(side / PATCH_PX)) for side in fitted.shape[:2]]
    return features.grid(as_batch(torch.tensor(fitted[None])), cells)[0].permute(1, 2, 0).half().cpu().numpy()


def cells_inside(boxes: np.ndarray, shape: tuple[int, ...], scale: float = 1.0) -> np.ndarray:
    """Boxes x rows x columns: the cells in each box, once it is scaled about its center."""
    cells = (np.indices(shape[:2])[::-1].transpose(1, 2, 0) + 0.5) / shape[1::-1]
    reach = np.maximum(sizes(boxes) * scale / 2, 0.51 / np.array(shape[1::-1]))
    return (np.abs(cells - centers(boxes)[:, None, None]) <= reach[:, None, None]).all(-1)


def cells_in_any(boxes: np.ndarray, shape: tuple[int, ...], scale: float) -> np.ndarray:
    """Rows x columns: the cells in any of the boxes."""
    return cells_inside(boxes, shape, scale).sum(0) > 0


def coat_maps(
    grids: Sequence[np.ndarray], found: Sequence[Detections], corrected: Sequence[bool]
) -> list[np.ndarray]:
    """For each frame, the probability that each cell shows a cow."""
    weights = [CORRECTED_WEIGHT if trusted else 1.0 for trusted in corrected]
    cows, grounds = [], []
    for grid, frame in zip(grids, found, strict=True):
        cows.append(cells_in_any(frame[frame.confidence >= SURE_COW].boxes, grid.shape, 0.55))
        grounds.append(~cells_in_any(frame[frame.confidence >= POSSIBLE_COW].boxes, grid.shape, 1.1))
    maps = _classify_cells(grids, cows, grounds, weights)
    # Missed cows were taught as ground. So leave out the ground that looks most like a cow, and learn again.
    for _ in range(ROUNDS):
        limit = np.quantile(
            np.concatenate([coat[ground] for coat, ground in zip(maps, grounds, strict=True)] + [[0]]), 0.95
        )
        plain = [
            ground & (trusted | (coat <= limit))
            for ground, coat, trusted in zip(grounds, maps, corrected, strict=True)
        ]
        maps = _classify_cells(grids, cows, plain, weights)
    return maps


def _classify_cells(
    grids: Sequence[np.ndarray],
    cows: Sequence[np.ndarray],
    grounds: Sequence[np.ndarray],
    weights: Sequence[float],
) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    samples = [
        (rng.permutation(grid[cells])[:CELLS_PER_FRAME], target, weight)
        for target, masks in enumerate((grounds, cows))
        for grid, cells, weight in zip(grids, masks, weights, strict=True)
    ]
    targets, importance = np.repeat(
        [sample[1:] for sample in samples], [len(sample[0]) for sample in samples], 0
    ).T
    if targets.all():  # cows fill every frame
        return [np.ones(grid.shape[:2]) for grid in grids]
    # Held tight, so that it learns what a cow looks like and not which cows were missed.
    classifier = LogisticRegression(C=2 / importance.sum(), class_weight="balanced", max_iter=300)
    classifier.fit(np.concatenate([sample[0] for sample in samples], dtype=np.float32), targets, importance)
    return [expit(grid.astype(np.float32) @ classifier.coef_[0] + classifier.intercept_) for grid in grids]
