"""Bad weather for test photos: ours, and Albumentations', which no model here was trained on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import albumentations
import numpy as np

from weather_synth import WEATHERS

STRENGTHS = (0.3, 0.6, 0.9)
OURS, THEIRS = "weather_synth", "albumentations"


def their_weather(name: str, strength: float) -> albumentations.BasicTransform:
    """Albumentations' `fog`, `rain` or `snow`, from light at 0 to heavy at 1."""
    if name == "fog":
        return albumentations.RandomFog(alpha_coef=0.12, fog_coef_range=(strength, strength), p=1)
    if name == "snow":
        return albumentations.RandomSnow(snow_point_range=(strength / 2, strength / 2), p=1)
    kind = ("drizzle", "heavy", "torrential")[min(2, int(strength * 3))]
    return albumentations.RandomRain(
        blur_value=3, brightness_coefficient=1 - strength / 3, rain_type=kind, p=1
    )


def corrupted(images: Sequence[np.ndarray]) -> Iterator[tuple[str, str, float, Iterator[np.ndarray]]]:
    """Whose weather, its name, its strength and the photos in it. Every model gets the same pixels."""
    for strength in STRENGTHS:
        for name, effect in WEATHERS.items():
            yield OURS, name, strength, (effect(image, strength, seed) for seed, image in enumerate(images))
        for name in ("fog", "rain", "snow"):
            transform = albumentations.Compose([their_weather(name, strength)], seed=0)
            yield THEIRS, name, strength, (transform(image=image)["image"] for image in images)
