"""A race from above, through which cows of known scores walk, stop, back up and tailgate."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cbr_yolo.simulate.back import CELL_MM, TAIL_BOX_MM, cow_heights
from cbr_yolo.simulate.barn import draw_floor
from cbr_yolo.simulate.coats import TAIL_CELL, draw_coat, dress, lay, light, placing

VIEW_MM = 3200
NOSE_TO_TAIL_MM = 2400


@dataclass(frozen=True)
class Walker:
    """Her tail is `places_mm` from the frame's left edge at `times_s`, and moves evenly in between."""

    seed: int
    bcs: float
    times_s: np.ndarray
    places_mm: np.ndarray

    @property
    def middle_s(self) -> float:
        """When her tail is first under the camera."""
        return float(self.times_s[np.argmax(self.places_mm >= VIEW_MM / 2)])


def line_up(count: int, seed: int = 0) -> list[Walker]:
    """Every third cow follows nose to tail.

    Every fourth stops under the camera, and half of those back up.
    """
    rng, walkers, start_s = np.random.default_rng(seed), list[Walker](), 0.0
    for index in range(count):
        moves = [(4000.0, rng.uniform(900, 1400))]  # millimeters, and millimeters a second
        if index % 4 == 1:
            moves += [(1.0, 1 / rng.uniform(2, 6))] + [(-500.0, 500.0)] * (index % 8 == 1)
        moves.append((VIEW_MM + 6 * NOSE_TO_TAIL_MM, moves[0][1]))
        knots_s = start_s + np.cumsum([0, *(abs(far) / speed for far, speed in moves)])
        times_s = np.arange(start_s, knots_s[-1], 0.02)
        places_mm = np.interp(times_s, knots_s, np.cumsum([-NOSE_TO_TAIL_MM, *(far for far, _ in moves)]))
        if walkers:  # she cannot walk through the cow ahead
            ahead = walkers[-1]
            places_mm = np.minimum(
                places_mm, np.interp(times_s, ahead.times_s, ahead.places_mm, right=np.inf) - NOSE_TO_TAIL_MM
            )
        walkers.append(
            Walker(seed * 1000 + index, float(rng.choice(np.arange(2, 4.6, 0.25))), times_s, places_mm)
        )
        tailgated = index % 3 == 1
        start_s = times_s[np.argmax(places_mm > (0 if tailgated else VIEW_MM))] + (
            not tailgated
        ) * rng.uniform(0, 2)
    return walkers


def race_frames(
    walkers: list[Walker], fps: float, size: tuple[int, int] = (640, 360)
) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame's time and pixels, until the last cow has left."""
    floor = _race_floor(size)
    sprites = [_sprite(walker.seed, walker.bcs) for walker in walkers]
    end_s = walkers[-1].times_s[np.argmax(walkers[-1].places_mm > VIEW_MM + 600)] + 1
    for time_s in np.arange(0, end_s, 1 / fps):
        image = floor.copy()
        for walker, sprite in zip(walkers, sprites, strict=True):
            place_mm = float(np.interp(time_s, walker.times_s, walker.places_mm))
            if -NOSE_TO_TAIL_MM < place_mm < VIEW_MM + 600:
                _put(image, sprite, place_mm, 0.04 * np.sin(place_mm / 250 + walker.seed))
        yield float(time_s), image


def race_photo(seed: int, bcs: float, size: tuple[int, int] = (640, 360)) -> tuple[np.ndarray, np.ndarray]:
    """One cow under the camera, and her tail box."""
    image, rng = _race_floor(size), np.random.default_rng(seed)
    return image, _put(image, _sprite(seed, bcs), rng.uniform(0.25, 0.6) * VIEW_MM, rng.normal(0, 0.08))


def _race_floor(size: tuple[int, int]) -> np.ndarray:
    floor = draw_floor(size, np.random.default_rng(11))
    for y in (size[1] // 6, size[1] * 5 // 6):
        cv2.line(floor, (0, y), (size[0], y), (165, 170, 175), size[1] // 60)
    return floor


def _sprite(seed: int, bcs: float) -> np.ndarray:
    return dress(
        light(cow_heights(seed, bcs), np.random.default_rng(3)), draw_coat(np.random.default_rng(seed))
    )


def _put(image: np.ndarray, sprite: np.ndarray, place_mm: float, heading: float) -> np.ndarray:
    px_per_mm = image.shape[1] / VIEW_MM
    at = np.array([place_mm * px_per_mm, image.shape[0] / 2])
    lay(image, sprite, placing(TAIL_CELL, at, heading, CELL_MM * px_per_mm), (4, 6))
    return np.r_[at - TAIL_BOX_MM * px_per_mm / 2, at + TAIL_BOX_MM * px_per_mm / 2]
