"""Scenes of colored blocks, and a detector that reads the colors: every answer is known exactly."""

import csv

import cv2
import numpy as np
import pytest

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.writer import write_video
from cbr_yolo.runtime.card import ModelCard

COLORS = {"standing": (255, 0, 0), "walking": (255, 255, 255), "eating": (0, 255, 0), "lying": (0, 0, 255)}


class BlockDetector:
    def __init__(self, classes=BEHAVIORS, reads=BEHAVIORS, confidence=0.9):
        self.card = ModelCard("blocks", list(classes), 320, [], "exact", "0" * 64)
        self.colors, self.confidence, self.calls = np.array([COLORS[name] for name in reads]), confidence, 0

    def __call__(self, image, least=0.1):
        self.calls += 1
        _, _, stats, middles = cv2.connectedComponentsWithStats((image.max(2) > 128).astype(np.uint8))
        x, y, width, height = stats[1:, :4].T
        colors = image[middles[1:, 1].astype(int), middles[1:, 0].astype(int)]
        classes = np.abs(colors[:, None] - self.colors).sum(2).argmin(1)
        return Detections(
            np.stack([x, y, x + width, y + height], 1), self.confidence * np.eye(len(self.colors))[classes]
        )


def draw(cows):
    image = np.zeros((360, 640, 3), np.uint8)
    for looks, x, y in cows:
        image[y : y + 60, round(x) : round(x) + 100] = COLORS[looks]
    return image


@pytest.fixture
def blocks():
    return BlockDetector


@pytest.fixture
def film(tmp_path):
    """Film `cows_at(time_s)`, a list of (looks, x, y), at 10 frames a second."""

    def make(cows_at, length_s=40, name="pen.mp4", without=(0, 0)):
        times_s = [t for t in np.arange(length_s * 10) / 10 if not without[0] <= t < without[1]]
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_video(tmp_path / name, ((t, draw(cows_at(t))) for t in times_s), 10)
        return tmp_path / name

    return make


@pytest.fixture
def table(tmp_path):
    return lambda name: list(csv.DictReader((tmp_path / "out" / name).read_text().splitlines()))
