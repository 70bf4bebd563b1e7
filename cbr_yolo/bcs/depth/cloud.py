"""From a depth frame to points in millimeters above the floor."""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.media.intrinsics import Intrinsics

ON_FLOOR_MM = 30
LOWEST_CAMERA_MM = 1500
STEEPEST_DEG = 65
MOST_PIXELS = 250_000


def to_points(depth_mm: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Rows x columns x 3 in the camera's frame: right, down and away. A large frame is thinned out."""
    step = max(1, round((depth_mm.size / MOST_PIXELS) ** 0.5))
    down, right = (np.arange(0, side, step, dtype=np.float32) for side in depth_mm.shape)
    away = np.ascontiguousarray(depth_mm[::step, ::step], np.float32)
    right, down = (right - camera.cx) / camera.fx, (down[:, None] - camera.cy) / camera.fy
    return cv2.merge([away * right, away * down, away])


def find_floor(points: np.ndarray) -> np.ndarray | None:
    """The 3 x 4 transform to (x, y, height), from the widest plane that has nothing under it."""
    rng = np.random.default_rng(0)
    some = points[::7, ::7].reshape(-1, 3)
    some = some[(some[:, 2] > LOWEST_CAMERA_MM) & (some[:, 2] < 6000)]
    if len(some) < 100:
        return None
    some = some[rng.choice(len(some), 800)]
    a, b, c = some[rng.integers(len(some), size=(3, 300))]
    normals = np.cross(b - a, c - a)
    normals *= -np.sign(normals[:, 2:]) / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-6)
    camera_heights = -(normals * a).sum(1)
    heights = normals @ some.T + camera_heights[:, None]
    possible = (camera_heights > LOWEST_CAMERA_MM) & (-normals[:, 2] > np.cos(np.radians(STEEPEST_DEG)))
    support = possible * ((np.abs(heights) < ON_FLOOR_MM).mean(1) - 2 * (heights < -500).mean(1))
    if support.max() < 0.08:
        return None
    height = heights[support.argmax()]
    for _ in range(2):
        floor = some[np.abs(height) < ON_FLOOR_MM]
        up = np.linalg.svd(floor - floor.mean(0), full_matrices=False)[2][2]
        up *= -np.sign(up[2])
        height = (some - floor.mean(0)) @ up
    right = np.cross((0, -1, 0), up)
    right /= np.linalg.norm(right)
    return np.c_[np.stack([right, np.cross(up, right), up]), (0, 0, -floor.mean(0) @ up)].astype(np.float32)


def on_smooth_surface(points: np.ndarray) -> np.ndarray:
    """Pixels with a reading, less those at a jump in depth, which time-of-flight cameras smear."""
    away = np.ascontiguousarray(points[..., 2])
    return (away > 0) & (cv2.morphologyEx(away, cv2.MORPH_GRADIENT, None) < 0.08 * away)
