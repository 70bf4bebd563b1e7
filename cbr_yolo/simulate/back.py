"""A cow from above, as a map of heights whose hollows deepen as her score falls.

Rows run from behind her tail to beyond her nose, and the middle column is her spine.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

CELL_MM = 5
ALONG_MM = np.arange(-400, 2500, CELL_MM, dtype=np.float32)
ACROSS_MM = np.arange(-650, 651, CELL_MM, dtype=np.float32)
TAIL_BOX_MM, TAIL_BOX_AHEAD_MM = 410, 145
"""A tail box is a square three quarters as wide as the hooks, centered this far ahead of the pins."""


def add_limb(heights: np.ndarray, joints: Sequence[Sequence[float]]) -> None:
    """Raise a rounded limb through joints of (along, across, height, radius)."""
    for a, b in itertools.pairwise(np.array(joints, np.float32)):
        count = 2 + int(4 * np.linalg.norm(b[:2] - a[:2]) / min(a[3], b[3]))
        for along, across, height, radius in np.linspace(a, b, count):
            rows = slice(*np.searchsorted(ALONG_MM, (along - radius, along + radius)))
            columns = slice(*np.searchsorted(ACROSS_MM, (across - radius, across + radius)))
            bulge = radius**2 - (ALONG_MM[rows, None] - along) ** 2 - (ACROSS_MM[columns] - across) ** 2
            patch = heights[rows, columns]
            np.maximum(patch, height + np.sqrt(bulge.clip(0)), out=patch, where=bulge > 0)


def trunk_heights(bcs: float, rng: np.random.Generator) -> np.ndarray:
    """From the pins to the shoulders, in millimeters. The floor is 0."""

    def profile(along: Sequence[float], values: Sequence[float]) -> np.ndarray:
        return cv2.blur(np.interp(ALONG_MM, along, values).astype(np.float32)[:, None], (1, 17))

    def bump(along: float, across: float, length: float, width: float) -> np.ndarray:
        sideways = np.exp(-(((np.abs(ACROSS_MM) - across) / width) ** 2))
        return np.outer(np.exp(-(((ALONG_MM - along) / length) ** 2)), sideways).astype(np.float32)

    thin = (4.5 - bcs) / 2
    hooks, belly = rng.uniform(440, 520), rng.uniform(260, 440)
    stations = [0, 15, 70, 220, hooks, hooks + 130, 920, 1220, 1450, 1620, 1760, 1800]
    widths = [0, 130, 185, 255 - 25 * thin, 262, 0.45 * belly + 135, belly, 0.88 * belly, 235, 190, 110, 0]
    width = profile(stations, np.multiply(widths, rng.normal(1, 0.035, len(widths))).tolist())
    outward = (np.abs(ACROSS_MM) + 1) / width.clip(0.5)
    spine = profile([0, 60, 250, hooks, 950, 1450, 1800], [1320, 1400, 1440, 1450, 1425, 1450, 1330])
    depth = profile([0, hooks, hooks + 250, 1800], [170, 150, 430, 380])
    heights = spine - depth * (1 - np.sqrt((1 - outward**2).clip(0))) - 0.2 * np.abs(ACROSS_MM)
    heights += thin * (
        22 * bump(750, 0, 700, 28)
        + 45 * bump(hooks, 225, 55, 55)
        - 42 * bump(260, 150, 140, 70)
        - 48 * bump(80, 62, 85, 28)
        - 16 * bump(hooks + 30, 105, 200, 55)
        - 75 * bump(hooks + 190, 230, 110, 70)
    )
    heights *= outward < 1
    for side in (-1, 1):
        add_limb(heights, [(hooks, side * 205, 1305, 62), (hooks - 5, side * (222 + 12 * thin), 1310, 48)])
        add_limb(heights, [(150, side * 110, 1290, 62), (42, side * rng.uniform(85, 110), 1305, 48)])
    add_limb(heights, [(260, 0, 1400, 45), (90, 0, 1395, 38), (rng.uniform(-25, 20), 0, 1350, 32)])
    return heights


def add_extremities(heights: np.ndarray, rng: np.random.Generator) -> None:
    """Add a neck and head that may turn or hang, and sometimes a swinging tail and a trailing leg."""
    turn, reach = np.clip(rng.normal(0, 0.55), -1.1, 1.1), rng.uniform(0.5, 1)

    def step(start: np.ndarray, angle: float, length: float) -> np.ndarray:
        return start + length * np.array([np.cos(angle), np.sin(angle)])

    base, face = np.array([1600.0, 0]), 1.7 * turn + rng.normal(0, 0.2)
    poll, level = step(base, turn, 480 * reach), 500 + 750 * reach
    nose, size = step(poll, face, rng.uniform(130, 380)), reach * rng.uniform(0.3, 0.8) + 0.55
    add_limb(heights, [(*base, 1220, 165), (*(base + poll) / 2, level, 95 * size), (*poll, level, 85 * size)])
    add_limb(heights, [(*step(poll, face, 50), level, 115 * size), (*nose, level - 150, 70 * size)])
    for side in (-1, 1):
        out = face + side * rng.uniform(1.3, 2)
        ear = ((100, 25), (195, 44), (265, 15))
        add_limb(heights, [(*step(poll, out, far * size), level + 30, r * size) for far, r in ear])
    if rng.random() < 0.3:
        point, angle, curl = np.zeros(2), np.pi + rng.normal(0, 0.7), rng.normal(0, 0.45)
        joints = [(*point, 1350, 26)]
        for index in range(int(rng.integers(2, 7))):
            point = step(point, angle + index * curl, 90)
            joints.append((*point, 1340, 20 - index))
        add_limb(heights, joints)
    for side in (-1, 1):
        if rng.random() < 0.2:
            hoof = (rng.uniform(-300, -40), side * rng.uniform(60, 220), 60, 30)
            add_limb(heights, [(140, side * 130, 800, 70), (hoof[0] / 2, hoof[1], 450, 38), hoof])


def cow_heights(seed: int, bcs: float) -> np.ndarray:
    """A whole cow. `seed` fixes her build and pose."""
    rng = np.random.default_rng([seed, 2])
    heights = trunk_heights(bcs, rng)
    add_extremities(heights, rng)
    return heights


def person_heights(rng: np.random.Generator) -> np.ndarray:
    """Someone who has stepped into view, on the same grid."""
    heights = np.zeros((len(ALONG_MM), len(ACROSS_MM)), np.float32)
    lean = rng.uniform(0, 600)
    add_limb(heights, [(lean, -140, 1350, 115), (lean, 140, 1350, 115)])
    add_limb(heights, [(0, 0, 950, 185), (lean, 0, 1250, 190), (lean + 70, 0, 1600, 95)])
    for side in (-1, 1):
        hand = (lean + rng.uniform(-100, 600), side * rng.uniform(100, 450), 1100, 35)
        add_limb(heights, [(lean, side * 220, 1350, 60), hand])
        add_limb(heights, [(0, side * 100, 850, 90), (rng.uniform(-350, 350), side * 150, 50, 50)])
    return heights
