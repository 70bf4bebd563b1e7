"""Synthetic weather on RGB arrays. Albumentations transforms are in `weather_synth.transforms`."""

from weather_synth.effects import WEATHERS, dust, fog, glare, low_light, rain, random_weather, snow
from weather_synth.scattering import scatter, transmittance

__all__ = [
    "WEATHERS",
    "dust",
    "fog",
    "glare",
    "low_light",
    "rain",
    "random_weather",
    "scatter",
    "snow",
    "transmittance",
]
