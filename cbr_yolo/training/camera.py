"""Make a clean picture look as a barn camera would record it, by day or by night."""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.media.photos import shrink
from weather_synth import random_weather

_LEVELS = np.linspace(0, 1, 256)[:, None, None]
_GRAIN = np.random.default_rng(0).normal(0, 40, (512, 512, 3)).clip(-127, 127).astype(np.int8)


def as_recorded(image: np.ndarray, harshness: float, rng: np.random.Generator) -> np.ndarray:
    """Change color, exposure and sharpness. `harshness`, from 0 to 1, scales the rarer changes."""

    def sometimes(chance: float) -> bool:
        return bool(rng.random() < chance * harshness)

    if sometimes(0.3):
        image = random_weather(image, rng.uniform(0.1, 0.75), rng)
    gray = np.full((3, 3), 1 / 3) if rng.random() < 0.5 else np.tile(rng.dirichlet([3, 3, 1]), (3, 1))
    saturation = 0 if sometimes(0.2) else rng.uniform(0.5, 1.4)  # infrared frames are gray
    mixing = gray + saturation * (np.eye(3) - gray + rng.normal(0, 0.04, (3, 3)))
    image = cv2.transform(image, mixing)

    gain = rng.uniform(0.75, 1.25) * np.ones(3)
    if sometimes(0.12):  # a dim night light, often sodium orange
        gain *= rng.uniform(0.2, 0.6) * np.array([1, 0.7, 0.3]) ** rng.uniform(0, 1.3)
    elif sometimes(0.15):  # exposure set for the floor, which burns out white coats
        gain *= rng.uniform(1.3, 2.2)
    curve = _LEVELS ** np.exp(rng.normal(0, 0.22)) * gain + rng.normal(0, 0.025)
    image = cv2.LUT(image, (curve.clip(0, 1) * 255).round().astype(np.uint8))

    if sometimes(0.4):  # a small frame, or a part of one, that the detector enlarged
        small = shrink(image, rng.uniform(0.35, 0.7))
        image = cv2.resize(small, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    elif sometimes(0.15):
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.5, 1.6))
    elif sometimes(0.25):  # recorders sharpen hard
        amount = rng.uniform(0.4, 1.6)
        image = cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)
    if sometimes(0.3):
        rows, columns = (np.arange(side) + rng.integers(len(_GRAIN)) for side in image.shape[:2])
        grain = _GRAIN.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
        image = cv2.addWeighted(image, 1, grain, rng.uniform(0.03, 0.22), 0, dtype=cv2.CV_8U)
    if sometimes(0.15):
        stamp = "{}/{:02}/{:02} {:02}:{:02}".format(*rng.integers((2000, 1, 1, 0, 0), (2040, 13, 29, 24, 60)))
        place = (rng.random(2) * image.shape[1::-1] - (80, 0)).astype(int).tolist()
        scale = rng.uniform(0.4, 0.9)
        for shift, level in ((1, 0), (0, 255)):
            cv2.putText(
                image,
                stamp,
                (place[0] + shift, place[1] + shift),
                cv2.FONT_HERSHEY_SIMPLEX,
                scale,
                (level,) * 3,
                2,
            )
    if sometimes(0.25):
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 75))])[1]
        image = cv2.imdecode(packed, cv2.IMREAD_COLOR)
    return image
