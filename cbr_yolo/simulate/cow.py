"""Draw a cow in any pose from any viewpoint, as a body of tapered limbs.

Positions are in meters, with x toward the head, y to the cow's left and z up.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from cbr_yolo.data.behaviors import EATING, LYING, WALKING

# A chain is rows of (x, y, z, radius), joined by tapered limbs.
Chain = list[tuple[float, ...]]
_LYING_DROP_M = 0.62


@dataclass(frozen=True)
class Cow:
    """`seed` fixes her build, coat and small habits. `stride` is the walk's phase, in radians."""

    seed: int
    behavior: str
    heading_deg: float = 0.0
    stride: float = 0.0


def _trunk(rng: np.random.Generator) -> list[Chain]:
    girth = rng.uniform(0.33, 0.42)
    chains: list[Chain] = [
        [(-0.5, 0, 1.08, 0.3), (-0.2, 0, 0.99, girth), (0.15, 0, 0.99, girth - 0.02), (0.52, 0, 1.02, 0.27)],
        [(-0.78, 0, 1.33, 0.07), (-0.45, 0, 1.32, 0.1), (0.1, 0, 1.28, 0.11), (0.52, 0, 1.3, 0.11)],
        [(-0.48, 0, 0.7, rng.uniform(0.08, 0.19)), (-0.4, 0, 0.7, 0.1)],
    ]
    for side in (-1, 1):
        chains += [
            [(-0.45, side * 0.2, 1.3, 0.08), (-0.78, side * 0.1, 1.27, 0.07)],
            [(-0.6, side * 0.1, 1.12, 0.21), (-0.58, side * 0.17, 0.85, 0.16)],
            [(0.48, side * 0.11, 1.15, 0.16), (0.48, side * 0.17, 0.85, 0.13)],
        ]
    return chains


def _upright_legs(cow: Cow, rng: np.random.Generator) -> list[Chain]:
    chains: list[Chain] = [
        [(-0.83, 0, 1.33, 0.035), (-0.9, 0, 1.0, 0.02), (-0.88, rng.normal(0, 0.08), 0.5, 0.035)]
    ]
    for side in (-1, 1):
        hind, fore = rng.normal(0, 0.05, 2)
        if cow.behavior == WALKING:
            hind, fore = side * 0.33 * np.sin(cow.stride), side * 0.33 * np.sin(cow.stride - 1.2)
        y = side * 0.18
        chains += [
            [
                (-0.58, y, 0.85, 0.15),
                (-0.73 + hind / 2, y, 0.5, 0.058),
                (-0.7 + hind, y, 0.2, 0.042),
                (-0.66 + hind, y, 0.05, 0.058),
            ],
            [
                (0.47, y, 0.85, 0.12),
                (0.48 + fore * 0.7, y, 0.42, 0.056),
                (0.46 + fore, y, 0.2, 0.04),
                (0.49 + fore, y, 0.05, 0.058),
            ],
        ]
    return chains


def _folded_legs(side: float, rng: np.random.Generator) -> list[Chain]:
    reach, paw = rng.uniform(0.45, 0.95), rng.choice([0.35, 0.35, 1.15])
    return [
        [
            (-0.55, side * 0.15, 0.4, 0.2),
            (-0.35, side * 0.38, 0.25, 0.12),
            (-0.6, side * 0.52, 0.1, 0.06),
            (-0.2, side * reach, 0.05, 0.045),
        ],
        [(-0.55, 0, 0.15, 0.12), (-0.35, side * 0.35, 0.07, 0.06), (0.05, side * 0.52, 0.05, 0.045)],
        [(0.45, side * 0.2, 0.22, 0.11), (0.82, side * 0.22, 0.08, 0.06), (paw, side * 0.36, 0.05, 0.045)],
        [(0.45, -side * 0.2, 0.2, 0.11), (0.8, -side * 0.16, 0.08, 0.06)],
        [(-0.83, 0, 0.68, 0.035), (-0.92, 0, 0.2, 0.025), (rng.uniform(-1.35, -0.7), side * 0.4, 0.03, 0.03)],
    ]


def _head(cow: Cow, rng: np.random.Generator) -> list[Chain]:
    turn = rng.normal(0, 0.8 if cow.behavior == LYING else 0.3)
    neck_pitch, face_pitch = rng.uniform(-0.1, 0.5), rng.uniform(-0.9, -0.3)
    if cow.behavior == EATING:
        neck_pitch, face_pitch = rng.uniform(-1.05, -0.85), rng.uniform(-1.35, -1.0)

    def toward(yaw: float, pitch: float) -> np.ndarray:
        return np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])

    base = np.array([0.6, 0, 1.13 - (_LYING_DROP_M if cow.behavior == LYING else 0)])
    poll = base + (0.68 if cow.behavior == EATING else 0.48) * toward(turn, neck_pitch)
    face, across = toward(1.4 * turn, face_pitch), toward(1.4 * turn + np.pi / 2, 0)
    points = [
        [
            (base, 0.22),
            (poll, 0.125),
            (poll + 0.14 * face, 0.13),
            (poll + 0.34 * face, 0.085),
            (poll + 0.42 * face, 0.085),
        ]
    ]
    points += [
        [(poll + side * reach * across, r) for reach, r in ((0.11, 0.03), (0.21, 0.048), (0.28, 0.02))]
        for side in (-1, 1)
    ]
    return [[(*point, radius) for point, radius in chain] for chain in points]


def _spheres(cow: Cow) -> np.ndarray:
    rng = np.random.default_rng([cow.seed, 0])
    trunk = [np.array(chain) for chain in _trunk(rng)]
    if cow.behavior == LYING:
        side = rng.choice([-1.0, 1.0])
        for chain in trunk:  # she leans on one hip, and her belly spreads to the other side
            chain[:, 1] -= side * (chain[:, 2] - 1.05) * (0.45 - 0.3 * chain[:, 0])
            chain[:, 2:] = chain[:, 2:] * (1, 1.1) - (_LYING_DROP_M, 0)
        limbs = _folded_legs(side, rng)
    else:
        limbs = _upright_legs(cow, rng)
    return np.concatenate(
        [
            np.linspace(a, b, 2 + int(3 * np.linalg.norm(b[:3] - a[:3]) / min(a[3], b[3], 0.15)))
            for chain in (*trunk, *map(np.array, limbs + _head(cow, rng)))
            for a, b in itertools.pairwise(chain)
        ]
    )


def _waves(points: np.ndarray, per_meter: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise with a deviation near 1, fixed to the body so that it moves with her."""
    directions = rng.normal(0, per_meter, (3, 12)).astype(np.float32)
    return np.sin(points @ directions + rng.uniform(0, 7, 12).astype(np.float32)).sum(-1) / 2.45


def _coat(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    dark = np.array([(22, 22, 27), (32, 30, 33), (44, 45, 56), (120, 66, 38), (165, 122, 80)])[
        rng.choice(5, p=(0.3, 0.3, 0.15, 0.15, 0.1))
    ]
    light = rng.uniform(200, 270) * np.array([1, rng.uniform(0.94, 1), rng.uniform(0.85, 1.03)])
    pattern = _waves(points, rng.uniform(3, 6), rng) + rng.uniform(0.1, 0.5) * _waves(points, 18, rng)
    white = (8 * (pattern + rng.normal(-0.2, 0.9) + 2 * (0.45 - points[:, 2]).clip(0))).clip(0, 1)[:, None]
    dirt = (_waves(points, 9, rng) * rng.uniform(0, 0.2) + 0.2 * (0.6 - points[:, 2])).clip(0, 0.5)[:, None]
    hair = 1 + 0.05 * _waves(points, 70, rng)[:, None]
    return ((dark + white * (light - dark)) * (1 - dirt) + dirt * np.array([85, 70, 50])) * hair


def view_matrix(heading_deg: float, tilt_deg: float) -> np.ndarray:
    """From the cow's axes to right, down, and toward the camera."""
    heading, tilt = np.radians([heading_deg, tilt_deg])
    turn = np.array(
        [[np.cos(heading), -np.sin(heading), 0], [np.sin(heading), np.cos(heading), 0], [0, 0, 1]]
    )
    return np.array([[1, 0, 0], [0, -np.sin(tilt), -np.cos(tilt)], [0, -np.cos(tilt), np.sin(tilt)]]) @ turn


def draw_cow(cow: Cow, tilt_deg: float, px_per_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Return an RGBA sprite, and the (x, y) in it of the ground under the cow's middle.

    `tilt_deg` is how far the camera looks down: 0 at eye level, 90 from straight above.
    """
    to_view = view_matrix(cow.heading_deg, tilt_deg)
    spheres = _spheres(cow) * px_per_m
    middles, radii = spheres[:, :3] @ to_view.T, spheres[:, 3]
    origin = np.append(2 - np.floor((middles[:, :2] - radii[:, None]).min(0)), 0)
    middles += origin
    width, height = np.ceil((middles[:, :2] + radii[:, None]).max(0)).astype(int) + 3

    far = -3.0 * px_per_m
    nearness = np.full((height, width), far, np.float32)
    for (x, y, z), radius in zip(middles, radii, strict=True):
        rows, columns = (slice(int(v - radius), int(v + radius) + 2) for v in (y, x))
        down, across = np.ogrid[rows, columns]
        bulge = radius**2 - (across - x) ** 2 - (down - y) ** 2
        patch = nearness[rows, columns]
        np.maximum(patch, z + np.sqrt(bulge.clip(0)), out=patch, where=bulge > 0)
    body = (nearness > far).astype(np.float32)
    down, across = np.nonzero(body)
    points = ((np.stack([across, down, nearness[down, across]], 1) - origin) @ to_view / px_per_m).astype(
        np.float32
    )

    rng = np.random.default_rng([cow.seed, 1])
    sigma = 0.025 * px_per_m
    smooth = cv2.GaussianBlur(nearness * body, (0, 0), sigma) / cv2.GaussianBlur(body, (0, 0), sigma).clip(
        1e-6
    )
    slope_down, slope_across = (slope[down, across] for slope in np.gradient(smooth))
    normals = np.stack([-slope_across, -slope_down, np.ones(len(down))], 1)
    lamp = view_matrix(0, tilt_deg) @ (rng.normal(0, 0.5), rng.normal(-0.4, 0.4), 1)
    lit = (normals @ lamp / np.linalg.norm(normals, axis=1) / np.linalg.norm(lamp)).clip(0)[:, None]
    lit *= 1 + 0.08 * _waves(points, 14, rng)[:, None]
    ambient = rng.uniform(0.35, 0.7)
    sprite = np.zeros((height, width, 4), np.uint8)
    sheen = rng.uniform(5, 45) * lit**5
    sprite[down, across, :3] = (_coat(points, rng) * (ambient + (1 - ambient) * lit) + sheen).clip(0, 255)
    sprite[..., :3] = np.where(body[..., None] > 0, sprite[..., :3], cv2.dilate(sprite[..., :3], None))
    sprite[..., 3] = cv2.GaussianBlur(body, (3, 3), 0.6) * 255
    return sprite, origin[:2]
