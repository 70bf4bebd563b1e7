"""Repair labels with DINOv2's features: learn this farm's cows and floor, then look again.

The sure cows and the ground that nothing points at teach a linear classifier of small cells. Its
map of where cows are confirms faint boxes, refutes false ones, and shows cows that have no box.
"""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from cbr_yolo.data.boxes import areas, centers, covered, frame_box, sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.photos import fit_to
from cbr_yolo.nn.precision import as_batch
from cbr_yolo.training.features import PATCH_PX, Features
from cbr_yolo.training.teacher import without_groups_and_parts

CELLS_ACROSS = 48
SURE_COW = 0.6
POSSIBLE_COW = 0.2
CELLS_PER_FRAME = 250
CORRECTED_WEIGHT = 5.0


def cell_features(features: Features, image: np.ndarray) -> np.ndarray:
    """Rows x columns x features."""
    fitted = fit_to(image, CELLS_ACROSS * PATCH_PX)
    cells = [max(1, round(side / PATCH_PX)) for side in fitted.shape[:2]]
    return features.grid(as_batch(torch.tensor(fitted[None])), cells)[0].permute(1, 2, 0).half().cpu().numpy()


def _inside(boxes: np.ndarray, shape: tuple[int, ...], scale: float = 1.0) -> np.ndarray:
    """Boxes x rows x columns: the cells in each box, once it is scaled about its center."""
    cells = (np.indices(shape[:2])[::-1].transpose(1, 2, 0) + 0.5) / shape[1::-1]
    reach = np.maximum(sizes(boxes) * scale / 2, 0.51 / np.array(shape[1::-1]))
    return (np.abs(cells - centers(boxes)[:, None, None]) <= reach[:, None, None]).all(-1)


def coat_maps(
    grids: Sequence[np.ndarray], found: Sequence[Detections], corrected: Sequence[bool]
) -> list[np.ndarray]:
    """For each frame, the probability that each cell shows a cow."""
    rng, rows, targets, weights = np.random.default_rng(0), [], [], []
    for grid, boxes, trusted in zip(grids, found, corrected, strict=True):
        cow = _inside(boxes[boxes.confidence >= SURE_COW].boxes, grid.shape, 0.55).any(0)
        ground = ~_inside(boxes[boxes.confidence >= POSSIBLE_COW].boxes, grid.shape, 1.1).any(0)
        for target, cells in enumerate((ground, cow)):
            chosen = rng.permutation(grid[cells])[:CELLS_PER_FRAME]
            rows.append(chosen)
            targets += [target] * len(chosen)
            weights += [CORRECTED_WEIGHT if trusted else 1.0] * len(chosen)
    if len(set(targets)) < 2:  # cows fill every frame
        return [np.ones(grid.shape[:2]) for grid in grids]
    # Held tight, so that it learns what a cow looks like and not which cows were missed.
    classifier = LogisticRegression(C=2 / sum(weights), class_weight="balanced", max_iter=300)
    classifier.fit(np.concatenate(rows, dtype=np.float32), targets, weights)
    return [
        classifier.predict_proba(grid.reshape(-1, grid.shape[2]).astype(np.float32))[:, 1].reshape(
            grid.shape[:2]
        )
        for grid in grids
    ]


def settle(found: Detections, coat: np.ndarray, typical_area: float) -> Detections:
    """Choose the boxes that best explain the map, and box any cow-sized patch that is left over."""
    cores, wholes = _inside(found.boxes, coat.shape, 0.6), _inside(found.boxes, coat.shape)
    filled = (cores * coat).sum((1, 2)) / cores.sum((1, 2))
    scores = np.sqrt(found.confidence) * filled
    unexplained, kept = coat > 0.5, []
    for row in np.argsort(-scores, kind="stable"):
        own = (unexplained & wholes[row]).sum() / max(1, ((coat > 0.5) & wholes[row]).sum())
        # A sure box may be mostly behind another cow. A faint one must bring something new.
        if scores[row] > 0.3 and own > (0.15 if found.confidence[row] >= SURE_COW else 0.5):
            kept.append(int(row))
            unexplained &= ~wholes[row]
    chosen = without_groups_and_parts(Detections(found.boxes, scores[:, None])[kept])

    left = (coat > 0.6) & ~_inside(chosen.boxes, coat.shape, 1.1).any(0)
    stats = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(left.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2)))
    )[2][1:]
    blobs = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) / frame_box(coat)
    size = stats[:, 4] / coat.size / typical_area
    plausible = (
        (size > 0.2) & (areas(blobs) < 2.5 * typical_area) & (covered(blobs, chosen.boxes).sum(1) < 0.3)
    )
    return Detections.joined([chosen, Detections(blobs, np.full((len(blobs), 1), 0.35))[plausible]])
