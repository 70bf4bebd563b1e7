"""The atmospheric scattering model, I = J t + A (1 - t): equation 1 of CBR-YOLO."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

LUMA = (0.299, 0.587, 0.114)


def white_level(image: np.ndarray) -> float:
    """The value of white: 255 or 65535 for integers, and 1 for floats."""
    if image.dtype not in (np.uint8, np.uint16, np.float32, np.float64):
        raise ValueError(f"weather needs uint8, uint16, float32 or float64 pixels, not {image.dtype}")
    if image.size == 0 or image.shape[2:] not in ((), (1,), (3,)) or image.ndim < 2:
        raise ValueError(f"weather needs a gray or RGB image, height by width, not the shape {image.shape}")
    return float(np.iinfo(image.dtype).max) if image.dtype.kind == "u" else 1.0


def scatter(image: np.ndarray, t: np.ndarray, airlight: Sequence[float] | np.ndarray) -> np.ndarray:
    """Blend the scene J with the airlight A (RGB, 0 to 1) by the transmittance t (height x width).

    t runs from 0 to 1, or is bytes from 0 to 255.
    """
    light = np.asarray(airlight, np.float64) * white_level(image)
    if image.shape[2:] != (3,):
        light = np.array([light @ LUMA])
    if image.dtype != np.uint8:
        share = (t / np.float32(255) if t.dtype == np.uint8 else t.astype(np.float32))[..., None]
        light = light.astype(np.float32)
        blended = (image.reshape(*t.shape, -1) * share + light * (1 - share)).reshape(image.shape)
        return (blended.round() if image.dtype == np.uint16 else blended).astype(image.dtype, copy=False)
    # Bytes stay bytes, which is several times as fast.
    t = t if t.dtype == np.uint8 else cv2.convertScaleAbs(t, alpha=255)
    haze = cv2.merge([cv2.convertScaleAbs(t, alpha=-level / 255, beta=level) for level in light])
    seen = cv2.merge([t] * len(light))
    cv2.multiply(image, seen, seen, 1 / 255)
    return cv2.add(seen, haze, seen).reshape(image.shape)


def transmittance(shape: Sequence[int], density: float, rng: np.random.Generator) -> np.ndarray:
    """A map t = exp(-density x distance), where distance grows upward and drifts in patches."""
    cells = int(rng.integers(3, 7))
    patches = cv2.resize(rng.random((cells, cells), np.float32), (48, 48), interpolation=cv2.INTER_CUBIC)
    upward = np.linspace(1, 0, 48, dtype=np.float32)[:, None]
    distance = 0.3 + rng.uniform(0.1, 0.6) * upward + 0.7 * patches.clip(0, 1)
    return cv2.resize(np.exp(-density * distance), (shape[1], shape[0]))
