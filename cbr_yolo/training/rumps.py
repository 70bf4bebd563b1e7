"""Real rumps for the shipped locator: grafted from depth frames, and model-labelled in photos."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

from cbr_yolo.bcs.depth.back import BEHIND_MM, COLUMNS, ROWS, Back
from cbr_yolo.data.behaviors import EATING, STANDING, WALKING
from cbr_yolo.media.photos import fit_to
from cbr_yolo.nn.precision import as_batch
from cbr_yolo.runtime.accurate import PATCH_PX
from cbr_yolo.simulate.back import ACROSS_MM, ALONG_MM, TAIL_BOX_MM, add_extremities, trunk_heights
from cbr_yolo.simulate.barn import paste
from cbr_yolo.simulate.cow import Cow, draw_cow, view_matrix
from cbr_yolo.training.features import Features

CELLS = 14
RUMP_M = (-0.68, 0, 1.25)


@dataclass(frozen=True)
class Rump:
    """An RGBA cow, with the center and side of her tail box in its pixels."""

    sprite: np.ndarray
    center: np.ndarray
    side_px: float


def graft(back: Back, rng: np.random.Generator) -> np.ndarray:
    """A simulated cow's heights, with this real rump in place of her own."""
    simulated = trunk_heights(3, rng)
    seen = np.isfinite(back.height_mm)
    outline = ndimage.binary_opening(ndimage.binary_fill_holes(seen), iterations=3)
    outline = cv2.GaussianBlur(outline.astype(np.float32), (0, 0), 2) > 0.5
    real = np.zeros_like(simulated)
    top, left = np.searchsorted(ALONG_MM, -BEHIND_MM), (len(ACROSS_MM) - COLUMNS) // 2
    level = np.nanmedian(back.height_mm[90:130, COLUMNS // 2])
    real[top : top + ROWS, left : left + COLUMNS] = (_extended(back.height_mm, seen) + 1460 - level) * outline
    share = ((680 - ALONG_MM[:, None]) / 170).clip(0, 1)
    either = np.where(
        ALONG_MM[:, None] < 500, real, np.where(share > 0.5, np.maximum(real, simulated), simulated)
    )
    heights = np.where((real > 0) & (simulated > 0), share * real + (1 - share) * simulated, either)
    # The depth camera frays her far flanks, and a network would learn to draw the same fringe.
    near, far = (cv2.GaussianBlur((heights > 0).astype(np.float32), (0, 0), sigma) for sigma in (2, 12))
    ahead = ((ALONG_MM[:, None] - rng.uniform(400, 520)) / 100).clip(0, 1)
    heights = _extended(heights, heights > 0) * (near + ahead * (far - near) > 0.5)
    add_extremities(heights, rng)
    return heights


def _extended(heights: np.ndarray, known: np.ndarray) -> np.ndarray:
    return heights[*ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)]


def drawn_rump(cow: Cow, tilt_deg: float, px_per_m: float) -> Rump:
    """A drawn cow from any viewpoint."""
    sprite, ground = draw_cow(cow, tilt_deg, px_per_m)
    center = ground + (view_matrix(cow.heading_deg, tilt_deg) @ RUMP_M)[:2] * px_per_m
    return Rump(sprite, center, TAIL_BOX_MM / 1000 * px_per_m)


def label_rumps(cutouts: Sequence[np.ndarray], device: str = "cpu") -> list[Rump]:
    """Find the rump of each upright cow, by a probe on DINOv2 that has only seen drawn cows.

    A cow with no one clear answer, as when she faces the camera, is left out.
    """
    features, rng = Features(device), np.random.default_rng(0)
    places = np.indices((CELLS, CELLS)).reshape(2, -1)[::-1].T + 0.5

    def cells(sprite: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features and the centers, in the sprite's pixels, of the cells that lie on the cow."""
        canvas = np.full((CELLS * PATCH_PX, CELLS * PATCH_PX, 3), 114, np.uint8)
        solid = np.zeros(canvas.shape[:2], np.float32)
        window, solid[window] = paste(canvas, fit_to(sprite, len(canvas)), (0, 0))
        on_cow = cv2.resize(solid, (CELLS, CELLS), interpolation=cv2.INTER_AREA).ravel() > 0.3
        tokens = (
            features.tokens(as_batch(torch.from_numpy(canvas[None])), (CELLS, CELLS))[0, 1:].cpu().numpy()
        )
        return tokens[on_cow] - tokens[on_cow].mean(0), places[on_cow] * max(sprite.shape) / CELLS

    examples, answers = [], []
    for seed in range(120):
        cow = Cow(seed, (STANDING, WALKING, EATING)[seed % 3], rng.uniform(-30, 210), rng.uniform(0, 6))
        drawn = drawn_rump(cow, rng.uniform(0, 30), 90)
        tokens, centers = cells(drawn.sprite)
        examples.append(tokens)
        answers.append(np.linalg.norm(centers - drawn.center, axis=1) < 0.65 * drawn.side_px)
    probe = LogisticRegression(C=0.002, max_iter=300).fit(np.concatenate(examples), np.concatenate(answers))

    found = []
    for sprite in cutouts:
        tokens, centers = cells(sprite)
        chances, side_px = probe.predict_proba(tokens)[:, 1], 0.3 * len(sprite)
        votes = chances**2 * (np.linalg.norm(centers - centers[chances.argmax()], axis=1) < side_px)
        if chances.max() > 0.7 and votes.sum() > 0.9 * (chances**2).sum():
            found.append(Rump(sprite, votes @ centers / votes.sum(), side_px))
    return found
