"""Light a map of heights, give it a coat, and lay it on a floor."""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.simulate.back import ACROSS_MM, ALONG_MM, CELL_MM, TAIL_BOX_AHEAD_MM
from cbr_yolo.simulate.barn import clouds, paste

SIZE = len(ACROSS_MM), len(ALONG_MM)
TAIL_CELL = np.array([len(ACROSS_MM) // 2, (TAIL_BOX_AHEAD_MM - ALONG_MM[0]) / CELL_MM])
_DARK = ((18, 18, 22), (30, 29, 30), (48, 48, 58), (110, 58, 34), (165, 118, 72))


def light(heights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Three bytes a cell: diffuse light, sheen and opacity."""
    body = (heights > 0).astype(np.float32)

    def smoothed(sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(heights, (0, 0), sigma) / cv2.GaussianBlur(body, (0, 0), sigma).clip(1e-4)

    surface = smoothed(rng.uniform(0.8, 2))
    along, across = (slope.clip(-3, 3) for slope in np.gradient(surface, CELL_MM))
    x, y = rng.normal(0, 0.6, 2).tolist()
    facing = ((1 - x * across - y * along) / np.sqrt((1 + across**2 + along**2) * (1 + x * x + y * y))).clip(
        0
    )
    ambient = rng.uniform(0.25, 0.8)
    shelter = 1 + ((surface - smoothed(7)) * rng.uniform(0, 0.012)).clip(-0.4, 0.08)
    shelter *= 1 - rng.uniform(0, 0.5) * ((1400 - surface) / 700).clip(0, 1)
    layers = (ambient + (1 - ambient) * facing) * shelter * 235, rng.uniform(3, 55) * facing**8
    return cv2.merge([*map(cv2.convertScaleAbs, layers), cv2.blur(body * 255, (2, 2)).astype(np.uint8)])


def draw_coat(rng: np.random.Generator) -> np.ndarray:
    """Black, red or fawn, with white patches, spots, dirt and sometimes a brand."""
    square = (SIZE[1], SIZE[1])

    def noise(cells: float) -> np.ndarray:
        return clouds(square, int(cells), rng)[:, : SIZE[0]]

    pattern = noise(rng.uniform(5, 14)) + rng.uniform(0.1, 0.6) * noise(26) + rng.uniform(0, 0.2) * noise(90)
    if rng.random() < 0.4:  # white often lies across the rump and the shoulders
        for along in (rng.uniform(100, 500), rng.uniform(1300, 1600)):
            band = np.outer(np.exp(-(((ALONG_MM - along) / 200) ** 2)), np.exp(-((ACROSS_MM / 230) ** 2)))
            pattern += rng.uniform(0, 3.5) * band
    if rng.random() < 0.5:  # a dark neck, and a face that is partly white
        pattern += np.interp(
            ALONG_MM, [1550, 1700, rng.uniform(1750, 1950), 2100], [0, -3, -2, rng.uniform(-2, 3)]
        )[:, None]
    white = (rng.uniform(4, 20) * (pattern + rng.normal(-0.2, 1.3))).clip(0, 1)
    if rng.random() < 0.3:
        white *= noise(rng.uniform(30, 70)) < rng.uniform(1, 2)
    if rng.random() < 0.25:
        place = int(rng.integers(40, 130)), int(rng.integers(120, 330))
        cv2.putText(brand := np.zeros(white.shape, np.uint8), str(rng.integers(9999)), place, 0, 1.1, 255, 3)
        white = np.maximum(white, brand / np.float32(255))
    dark = np.array(_DARK[rng.choice(5, p=(0.35, 0.3, 0.15, 0.1, 0.1))], np.float32)
    pale = np.float32(rng.uniform(190, 290) * rng.uniform((0.95, 0.93, 0.85), 1.03))
    dirt = (noise(rng.uniform(8, 40)) * rng.uniform(0, 0.15)).clip(0)[..., None]
    hair = 1 + rng.uniform(0, 0.05) * noise(220)[..., None]
    coat = (
        (dark + white[..., None] * (pale - dark)) * (1 - dirt) + dirt * np.array((95, 78, 52), np.float32)
    ) * hair
    return coat.clip(0, 255).astype(np.uint8)


def dress(lit: np.ndarray, coat: np.ndarray) -> np.ndarray:
    """An RGBA sprite."""
    diffuse, sheen, opacity = cv2.split(lit)
    channels = [cv2.add(cv2.multiply(channel, diffuse, scale=1 / 215), sheen) for channel in cv2.split(coat)]
    return cv2.merge([*channels, opacity])


def placing(anchor: np.ndarray, at: np.ndarray, heading: float, scale: np.ndarray | float) -> np.ndarray:
    """The affine map that puts a sprite's `anchor` on `at`, with its rows running toward `heading`."""
    linear = np.array([[np.sin(heading), np.cos(heading)], [-np.cos(heading), np.sin(heading)]]) * scale
    return np.c_[linear, at - linear @ anchor]


def lay(
    image: np.ndarray, sprite: np.ndarray, affine: np.ndarray, shadow: tuple[int, int] | None
) -> tuple[tuple[slice, slice], np.ndarray]:
    """Warp a sprite onto the image. Returns the window that it touched, and its opacity there."""
    rows, columns = sprite.shape[:2]
    corners = np.array([(0, 0, 1), (columns, 0, 1), (0, rows, 1), (columns, rows, 1)]) @ affine.T
    low = corners.min(0).clip(-20, image.shape[1::-1]).astype(int)
    size = (corners.max(0).clip(max=np.add(image.shape[1::-1], 20)).astype(int) - low).clip(1)
    warped = cv2.warpAffine(sprite, affine - np.c_[np.zeros((2, 2)), low], size.tolist())
    return paste(image, warped, (int(low[0]), int(low[1])), shadow)
