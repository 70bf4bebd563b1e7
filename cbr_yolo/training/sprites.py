"""Single cows, cut from photos or drawn, and how one is scaled, turned and given a herd's coat."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from cbr_yolo.data.behaviors import BEHAVIORS, LYING, STANDING
from cbr_yolo.simulate.barn import clouds
from cbr_yolo.simulate.cow import Cow, draw_cow

_BLACK, _RED, _FAWN, _WHITE = (32, 31, 34), (120, 66, 40), (175, 125, 75), (215, 208, 195)
_BREEDS = {  # a coat's two colors, and the breed's share of herds
    (_BLACK, _WHITE): 0.42,
    (_RED, _WHITE): 0.16,
    (_BLACK, _BLACK): 0.16,
    (_FAWN, _FAWN): 0.12,
    (_RED, _RED): 0.07,
    (_WHITE, _WHITE): 0.07,
}


@dataclass(frozen=True)
class Sprite:
    """One cow as RGBA. Only a drawn one is ever seen `from_above`."""

    image: np.ndarray
    class_id: int
    from_above: bool = False
    real: bool = True


def drawn_sprite(seed: int) -> Sprite:
    """A simulated cow from a high or overhead camera."""
    rng = np.random.default_rng(seed)
    overhead = rng.random() < 0.45
    # From straight above, a still picture cannot show eating or walking.
    behavior = str(rng.choice([STANDING, LYING] if overhead else [*BEHAVIORS, STANDING, LYING, LYING]))
    any_heading = behavior in (STANDING, LYING) and not overhead
    heading = rng.uniform(0, 360) if any_heading else rng.normal(rng.choice([0, 180]), 8 if overhead else 30)
    cow = Cow(seed, behavior, heading, stride=rng.choice([-1, 1]) * rng.uniform(1.2, 2.2))
    image, _ = draw_cow(cow, rng.uniform(62, 90) if overhead else rng.uniform(12, 55), px_per_m=110)
    return Sprite(image, BEHAVIORS.index(behavior), overhead, real=False)


def pick_breed(rng: np.random.Generator) -> np.ndarray:
    """The two colors of a herd's coats."""
    return np.array(list(_BREEDS), np.float32)[rng.choice(len(_BREEDS), p=list(_BREEDS.values()))]


def posed(sprite: Sprite, length_px: float, angle_deg: float, rng: np.random.Generator) -> np.ndarray:
    """The sprite's pixels scaled, mirrored at random, and turned."""
    pixels = sprite.image
    while max(pixels.shape) > 1.7 * length_px:
        pixels = cv2.pyrDown(pixels)
    height, width = pixels.shape[:2]
    linear = cv2.getRotationMatrix2D((0, 0), angle_deg, length_px / max(width, height))[:, :2]
    linear = linear * (rng.choice([-1, 1]), rng.uniform(0.85, 1.2 if sprite.real else 1.35))
    extent = np.abs(linear) @ (width, height) + 2
    warp = np.c_[linear, (extent - linear @ (width, height)) / 2]
    return cv2.warpAffine(pixels, warp, extent.astype(int).tolist())


def in_coat(pixels: np.ndarray, breed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give a cow patches of a breed's two colors, and keep the shading that shows her shape."""
    size = pixels.shape[1::-1]
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGBA2GRAY).astype(np.float32) + 25
    shading = (gray / max(cv2.mean(gray, pixels[..., 3])[0], 25)) ** 0.7
    pattern = clouds(size, int(rng.integers(4, 9)), rng) + rng.uniform(0.1, 0.4) * clouds(size, 22, rng)
    share = (7 * (pattern + rng.normal(-0.2, 0.8))).clip(0, 1)
    first, second = breed * rng.uniform(0.8, 1.15)
    channels = [
        cv2.convertScaleAbs(shading * (a + (b - a) * share)) for a, b in zip(first, second, strict=True)
    ]
    return cv2.merge([*channels, pixels[..., 3]])
