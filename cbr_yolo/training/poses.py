"""Vary a drawn cow as real ones vary under a camera, so that a locator does not take a head for a rump."""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.simulate.back import ALONG_MM
from cbr_yolo.simulate.coats import TAIL_CELL, placing
from cbr_yolo.training.rumps import Rump

PIECE_PX = 128
_STATIONS_MM = (450, 1000, 1600, 2000)
_MIDDLE = np.full(2, PIECE_PX / 2)
_RIM = (0.5 - np.linalg.norm(np.indices((PIECE_PX, PIECE_PX)) / PIECE_PX - 0.5, axis=0)).clip(0, 0.1) * 10


def bend(sprite: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ahead of the hooks, curve her spine, and make her belly, neck and head wider or narrower."""
    widths = np.interp(ALONG_MM, _STATIONS_MM, np.exp(rng.normal((0, 0, 0.1, 0.15), (0, 0.08, 0.2, 0.25))))
    shifts = np.float32(rng.normal(0, 22)) * ((ALONG_MM[:, None] - 450) / 1300).clip(0, 1.3) ** 2
    rows, columns = np.indices(sprite.shape[:2], np.float32)
    columns = (columns + shifts - TAIL_CELL[0]) / widths[:, None] + TAIL_CELL[0]
    return cv2.remap(sprite, columns.astype(np.float32), rows, cv2.INTER_LINEAR)


def real_ends(rump: Rump) -> tuple[np.ndarray, np.ndarray]:
    """Two round RGBA pieces of a photographed cow: her rump, and the end that is farthest from it."""

    def piece(center: np.ndarray) -> np.ndarray:
        affine = placing(center, _MIDDLE, np.pi / 2, PIECE_PX / (1.7 * rump.side_px))
        cut = cv2.warpAffine(rump.sprite, affine, (PIECE_PX, PIECE_PX))
        cut[..., 3] = cut[..., 3] * _RIM
        return cut

    points = np.argwhere(rump.sprite[..., 3] > 127)[:, ::-1]
    far = np.abs(points[:, 0] - rump.center[0])
    rear, front = (
        np.median(points[part], 0) for part in (far <= np.quantile(far, 0.3), far >= np.quantile(far, 0.88))
    )
    return piece(rear), piece(front)


def put_head(sprite: np.ndarray, piece: np.ndarray, rng: np.random.Generator) -> None:
    """Cover her drawn head, in place. A raised head is nearer to the camera, and so looks larger."""
    points = np.argwhere(sprite[::4, ::4, 3] > 127)[:, ::-1] * 4
    laid = _warped(
        piece, sprite, points[points[:, 1] > points[:, 1].max() - rng.uniform(30, 90)].mean(0), 0.9, rng
    )
    cv2.copyTo(laid, (laid[..., 3] > 200).astype(np.uint8), sprite)


def put_hide(sprite: np.ndarray, piece: np.ndarray, rng: np.random.Generator) -> None:
    """Blend real hide into her rump, in place. Otherwise anything real would be taken for a head."""
    laid = _warped(piece, sprite, TAIL_CELL + rng.normal((0, 15), 12), 1.3, rng)
    share = laid[..., 3] * np.float32(rng.uniform(0.5, 1) / 255)
    sprite[..., :3] = cv2.blendLinear(laid, sprite, share, 1 - share)[..., :3]


def _warped(
    piece: np.ndarray, onto: np.ndarray, at: np.ndarray, scale: float, rng: np.random.Generator
) -> np.ndarray:
    affine = placing(_MIDDLE, at, rng.uniform(0, 2 * np.pi), scale * rng.uniform(0.7, 1.3))
    return cv2.warpAffine(piece, affine, onto.shape[1::-1])
