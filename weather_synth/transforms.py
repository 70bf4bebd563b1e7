"""The weathers as Albumentations transforms, for RGB images. Boxes and masks are left alone."""

from __future__ import annotations

from typing import Any

import numpy as np
from albumentations import ImageOnlyTransform

from weather_synth import effects


class RandomWeather(ImageOnlyTransform):
    """Apply one of the six weathers with probability `p`, at a strength drawn from a range."""

    effect = staticmethod(effects.random_weather)

    def __init__(self, strength: tuple[float, float] = effects.STRENGTHS, p: float = 0.5) -> None:
        super().__init__(p=p)
        self.strength = strength

    def get_params(self) -> dict[str, Any]:
        return {"level": self.py_random.uniform(*self.strength), "seed": self.py_random.getrandbits(63)}

    def apply(self, img: np.ndarray, level: float, seed: int, **params: Any) -> np.ndarray:
        return self.effect(img, level, seed)


class Fog(RandomWeather):
    """`weather_synth.fog` as a transform."""

    effect = staticmethod(effects.fog)


class Rain(RandomWeather):
    """`weather_synth.rain` as a transform."""

    effect = staticmethod(effects.rain)


class Snow(RandomWeather):
    """`weather_synth.snow` as a transform."""

    effect = staticmethod(effects.snow)


class Dust(RandomWeather):
    """`weather_synth.dust` as a transform."""

    effect = staticmethod(effects.dust)


class LowLight(RandomWeather):
    """`weather_synth.low_light` as a transform."""

    effect = staticmethod(effects.low_light)


class Glare(RandomWeather):
    """`weather_synth.glare` as a transform."""

    effect = staticmethod(effects.glare)
