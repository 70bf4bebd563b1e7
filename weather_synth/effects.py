"""Six kinds of weather, each a choice of transmittance and airlight.

Each takes an RGB or gray image, a `strength` from 0 to 1 (random if None) and a `seed` (a number
or a NumPy generator). Each returns a new array of the same shape and dtype. Floats run from 0 to 1.
"""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from weather_synth.scattering import scatter, transmittance, white_level

Seed = int | np.random.Generator | None
STRENGTHS = (0.2, 1.0)


def _begin(image: np.ndarray, strength: float | None, seed: Seed) -> tuple[float, np.random.Generator]:
    white_level(image)
    if strength is not None and not 0 <= strength <= 1:
        raise ValueError(f"strength runs from 0 to 1, and cannot be {strength}")
    rng = np.random.default_rng(seed)
    return rng.uniform(*STRENGTHS) if strength is None else strength, rng


def _particles(
    shape: tuple[int, ...], count: float, fall: np.ndarray, width: float, rng: np.random.Generator
) -> np.ndarray:
    """The transmittance of falling drops or flakes, thicker on one side of the image.

    `count` is for a square image. `fall` and `width` are fractions of the longer side, so that
    the weather looks the same at any resolution.
    """
    height, breadth = shape[:2]
    side = max(height, breadth)
    layer = np.full((height, breadth), 255, np.uint8)
    for nearness, share in ((0.55, 0.6), (1.0, 0.3), (1.6, 0.1)):
        n = int(count * share * height * breadth / side**2)
        starts = rng.beta(rng.uniform(1, 1.6), rng.uniform(1, 1.6), (n, 2)) * (breadth, height)
        ends = starts + fall * side * nearness * rng.uniform(0.5, 1.3, (n, 1))
        strokes = np.stack([starts, ends], 1).astype(np.int32)
        cv2.polylines(
            layer, strokes, False, int(205 - 105 * nearness), max(1, round(width * side * nearness))
        )
    return cv2.blur(layer, (1 + 2 * max(1, side // 900),) * 2).astype(np.float32) / 255


def fog(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Pale, patchy haze that thickens with distance."""
    strength, rng = _begin(image, strength, seed)
    light = rng.uniform(0.72, 0.95) * np.array([0.97, 0.99, 1.0])
    return scatter(image, transmittance(image.shape, 1.5 * strength, rng), light)


def rain(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Slanted streaks in a blue-gray veil."""
    strength, rng = _begin(image, strength, seed)
    veiled = scatter(image, transmittance(image.shape, 0.55 * strength, rng), (0.38, 0.42, 0.48))
    streaks = _particles(image.shape, 1500 * strength, np.array([rng.uniform(-0.02, 0.02), 0.04]), 0.001, rng)
    return scatter(veiled, streaks, (0.8, 0.84, 0.9))


def snow(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Flakes at several distances in a white veil."""
    strength, rng = _begin(image, strength, seed)
    flakes = _particles(
        image.shape, 2200 * strength, np.array([rng.uniform(-0.004, 0.004), 0.004]), 0.004, rng
    )
    return scatter(image, transmittance(image.shape, 0.45 * strength, rng) * flakes, (0.94, 0.96, 1.0))


def dust(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Ochre clouds with fine grit."""
    strength, rng = _begin(image, strength, seed)
    light = rng.uniform(0.7, 0.9) * np.array([1.0, rng.uniform(0.76, 0.86), rng.uniform(0.45, 0.6)])
    grit = _particles(image.shape, 900 * strength, np.array([0.003, 0.0]), 0.001, rng)
    return scatter(image, transmittance(image.shape, 1.2 * strength, rng) * grit, light)


def low_light(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Uneven darkness, with a sensor's grain."""
    strength, rng = _begin(image, strength, seed)
    height, width = image.shape[:2]
    tile = 1 - 0.3 * strength * rng.random((128, 128), np.float32)
    grain = np.tile(tile, (height // 128 + 1, width // 128 + 1))[:height, :width]
    return scatter(image, transmittance(image.shape, 1.7 * strength, rng) * grain, (0.0, 0.004, 0.016))


def glare(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """A low sun or a lamp that washes out part of the view."""
    strength, rng = _begin(image, strength, seed)
    height, width = image.shape[:2]
    y, x = np.mgrid[0:1:64j, 0:1:64j]
    distance = np.hypot((x - rng.random()) * width, (y - rng.uniform(0, 0.7)) * height) / max(height, width)
    bloom = np.exp(-((distance / rng.uniform(0.12, 0.3)) ** 2)) + 0.25 * np.exp(-2 * distance)
    t = cv2.resize(np.exp(-2.6 * strength * bloom).astype(np.float32), (width, height))
    return scatter(image, t, (1.0, rng.uniform(0.93, 1), rng.uniform(0.78, 0.95)))


WEATHERS: dict[str, Callable[[np.ndarray, float | None, Seed], np.ndarray]] = {
    effect.__name__: effect for effect in (fog, rain, snow, dust, low_light, glare)
}


def random_weather(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """One of the six, chosen at random."""
    rng = np.random.default_rng(seed)
    return list(WEATHERS.values())[rng.integers(len(WEATHERS))](image, strength, rng)
