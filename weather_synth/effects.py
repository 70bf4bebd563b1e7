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
_LENGTHS = (0.65, 1.15)


def _begin(image: np.ndarray, strength: float | None, seed: Seed) -> tuple[float, np.random.Generator]:
    white_level(image)
    if strength is not None and not 0 <= strength <= 1:
        raise ValueError(f"strength runs from 0 to 1, and cannot be {strength}")
    rng = np.random.default_rng(seed)
    return rng.uniform(*STRENGTHS) if strength is None else strength, rng


def _particles(
    shape: tuple[int, ...], count: float, fall: np.ndarray, width: float, rng: np.random.Generator
) -> np.ndarray:
    """The transmittance of falling drops or flakes, as bytes, thicker on one side of the image.

    `count` is for a square image. `fall` and `width` are fractions of the longer side, so that
    the weather looks the same at any resolution.
    """
    height, breadth = shape[:2]
    side = max(height, breadth)
    margin = 2 + int(side * (2 * np.abs(fall).max() + width))
    layer = np.full((height + 2 * margin, breadth + 2 * margin), 255, np.uint8)
    leanings, steps = rng.uniform(1, 1.6, (2, 2)), (1, layer.shape[1])
    for nearness, share in ((0.55, 0.6), (1.0, 0.3), (1.6, 0.1)):
        n, scale = int(count * share * height * breadth / side**2), side * nearness
        starts = (rng.beta(leanings[0], leanings[1], (n, 2)) * (breadth, height)).astype(int) @ steps
        # Stamping a few drawn strokes is several times as fast as drawing each one.
        for index, length in enumerate(_LENGTHS):
            stroke, end = np.zeros((2 * margin, 2 * margin), np.uint8), margin + fall * scale * length
            cv2.line(stroke, (margin, margin), end.astype(int).tolist(), 1, max(1, round(width * scale)))
            offsets = cv2.findNonZero(stroke).reshape(-1, 2) @ steps
            layer.ravel()[starts[index :: len(_LENGTHS), None] + offsets] = int(205 - 105 * nearness)
    return cv2.blur(layer[margin:-margin, margin:-margin], (1 + 2 * max(1, side // 900),) * 2)


def _through(density: float, particles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The transmittance of particles in a veil, as bytes."""
    veil = cv2.convertScaleAbs(transmittance(particles.shape, density, rng), alpha=255)
    return cv2.multiply(veil, particles, veil, 1 / 255)


def fog(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Pale, patchy haze that thickens with distance."""
    strength, rng = _begin(image, strength, seed)
    light = rng.uniform(0.72, 0.95) * np.array([0.97, 0.99, 1.0])
    return scatter(image, transmittance(image.shape, 1.5 * strength, rng), light)


def rain(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Slanted streaks in a blue-gray veil."""
    strength, rng = _begin(image, strength, seed)
    streaks = _particles(image.shape, 1500 * strength, np.array([rng.uniform(-0.02, 0.02), 0.04]), 0.001, rng)
    return scatter(image, _through(0.3 * strength, streaks, rng), (0.76, 0.8, 0.88))


def snow(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Flakes at several distances in a white veil."""
    strength, rng = _begin(image, strength, seed)
    flakes = _particles(
        image.shape, 2200 * strength, np.array([rng.uniform(-0.004, 0.004), 0.004]), 0.004, rng
    )
    return scatter(image, _through(0.45 * strength, flakes, rng), (0.94, 0.96, 1.0))


def dust(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Ochre clouds with fine grit."""
    strength, rng = _begin(image, strength, seed)
    light = rng.uniform(0.7, 0.9) * np.array([1.0, rng.uniform(0.76, 0.86), rng.uniform(0.45, 0.6)])
    grit = _particles(image.shape, 900 * strength, np.array([0.003, 0.0]), 0.001, rng)
    return scatter(image, _through(1.2 * strength, grit, rng), light)


def low_light(image: np.ndarray, strength: float | None = None, seed: Seed = None) -> np.ndarray:
    """Uneven darkness, with a sensor's grain."""
    strength, rng = _begin(image, strength, seed)
    height, width = image.shape[:2]
    tile = cv2.convertScaleAbs(1 - 0.3 * strength * rng.random((128, 128), np.float32), alpha=255)
    grain = np.tile(tile, (height // 128 + 1, width // 128 + 1))[:height, :width]
    return scatter(image, _through(1.7 * strength, grain, rng), (0.0, 0.004, 0.016))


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
