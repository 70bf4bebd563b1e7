"""Recognize a fixed camera's view, by day or by night."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

SCENE_CELLS = (32, 18)
SAME_SCENE = 0.33


def describe_scene(images: Sequence[np.ndarray]) -> str:
    """What pictures from one camera have in common, as text for a card."""
    return np.mean([_edges(image) for image in images], 0).astype(np.uint8).tobytes().hex()


def shows_scene(image: np.ndarray, scenes: Sequence[str]) -> bool:
    """Whether it is of any of them. A blank picture is of none."""
    own, known = _edges(image), (np.frombuffer(bytes.fromhex(scene), np.uint8) for scene in scenes)
    return any(own.std() * one.std() > 0 and np.corrcoef(own, one)[0, 1] >= SAME_SCENE for one in known)


def _edges(image: np.ndarray) -> np.ndarray:
    """The direction of the edges in each part of a picture, which night and day leave much the same."""
    step = max(1, image.shape[1] // 640)  # averaging every pixel of a large frame is slow
    small = cv2.resize(
        image[::step, ::step], np.multiply(SCENE_CELLS, 6).tolist(), interpolation=cv2.INTER_AREA
    )
    down, across = np.gradient(small.mean(2))
    edges = cv2.resize(
        np.dstack([across**2 - down**2, 2 * across * down, across**2 + down**2]),
        SCENE_CELLS,
        interpolation=cv2.INTER_AREA,
    )
    return (128 + 127 * edges[..., :2] / (edges[..., 2:] + 0.1)).astype(np.uint8).ravel()
