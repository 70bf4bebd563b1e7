"""A pen under a fixed camera, whose cows follow a script: a video with known answers."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbr_yolo.data.behaviors import BEHAVIORS, EATING, LYING, STANDING, WALKING
from cbr_yolo.simulate.barn import clouds, paste
from cbr_yolo.simulate.cow import Cow, draw_cow

TILT_DEG = 32
WIDTH_M = 11.0
PACE_M_S = 0.8


@dataclass(frozen=True)
class Actor:
    """A cow that starts at `place` (fractions of the frame) and does each (behavior, seconds) in turn.

    She walks straight ahead, at `PACE_M_S`.
    """

    seed: int
    place: tuple[float, float]
    heading_deg: float
    script: Sequence[tuple[str, float]]

    def at(self, time_s: float) -> tuple[str, float]:
        """What she is doing, and how many meters she has walked."""
        walked_m = 0.0
        for behavior, seconds in self.script:
            walked_m += PACE_M_S * min(time_s, seconds) * (behavior == WALKING)
            time_s -= seconds
            if time_s < -1e-9:
                break
        return behavior, walked_m


@dataclass(frozen=True)
class Pen:
    """Every actor's script should last `length_s`."""

    actors: Sequence[Actor]
    length_s: float
    size: tuple[int, int] = (960, 540)

    def shares(self) -> dict[str, float]:
        """The true time budget."""
        steps = [step for actor in self.actors for step in actor.script]
        total_s = sum(seconds for _, seconds in steps)
        return {
            name: sum(seconds for behavior, seconds in steps if behavior == name) / total_s
            for name in BEHAVIORS
        }

    def frames(self, fps: float) -> Iterator[tuple[float, np.ndarray]]:
        """Each frame's time and RGB pixels."""
        empty, px_per_m = self._empty(), self.size[0] / WIDTH_M
        draw = functools.lru_cache(64)(lambda cow: draw_cow(cow, TILT_DEG, px_per_m))
        for time_s in np.arange(round(self.length_s * fps)) / fps:
            image = empty.copy()
            for actor in sorted(self.actors, key=lambda actor: actor.place[1]):
                behavior, walked_m = actor.at(time_s)
                stride = round(walked_m * 8) % 12 / 12 * 2 * np.pi * (behavior == WALKING)
                sprite, ground = draw(Cow(actor.seed, behavior, actor.heading_deg, stride))
                heading = np.radians(actor.heading_deg)
                ahead = np.array([np.cos(heading), -np.sin(heading) * np.sin(np.radians(TILT_DEG))])
                x, y = (
                    (np.multiply(actor.place, self.size) + ahead * walked_m * px_per_m - ground)
                    .round()
                    .astype(int)
                )
                paste(image, sprite, (x, y), shadow=(3, 6))
            yield float(time_s), image

    def _empty(self) -> np.ndarray:
        rng, (width, height) = np.random.default_rng(1), self.size
        shade = 1 + sum(
            clouds(self.size, cells, rng) * amount for cells, amount in ((5, 0.05), (40, 0.03), (400, 0.04))
        )
        color = np.full((height, width, 3), (128, 122, 112), np.float32)
        color[int(0.68 * height) :] = (176, 150, 98)  # a straw bed
        color[: int(0.1 * height)] = (104, 110, 62)  # silage, behind the barrier
        image = (color * np.atleast_3d(shade)).clip(0, 255).astype(np.uint8)
        rails = [[(0, y), (1, y)] for y in (0.03, 0.1)] + [
            [(x, 0.03), (x, 0.1)] for x in np.arange(0.02, 1, 0.06)
        ]
        cv2.polylines(
            image,
            (np.array(rails) * self.size).astype(np.int32),
            False,
            (190, 195, 200),
            max(2, width // 300),
            cv2.LINE_AA,
        )
        return image


DEMO_PEN = Pen(
    [
        Actor(100_001, (0.2, 0.33), 20, [(EATING, 16), (STANDING, 8)]),
        Actor(100_002, (0.76, 0.33), 165, [(EATING, 24)]),
        Actor(100_003, (0.15, 0.63), 0, [(STANDING, 6), (WALKING, 8), (STANDING, 10)]),
        Actor(100_004, (0.18, 0.9), 10, [(LYING, 24)]),
        Actor(100_005, (0.5, 0.94), 200, [(LYING, 12), (STANDING, 12)]),
        Actor(100_006, (0.82, 0.9), 170, [(LYING, 24)]),
    ],
    length_s=24,
)
