"""Training pictures of barns that do not exist, filled with cut-out and drawn cows.

The labelled photos are of pastures at eye level. These add what they lack: a view from above, bare
floors, herds of one coat, small and crowded cows, rows of stalls, and rails in front of it all.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbr_yolo.data.behaviors import BEHAVIORS, LYING
from cbr_yolo.data.boxes import intersections
from cbr_yolo.simulate.barn import (
    clouds,
    draw_divider,
    draw_fitting,
    draw_floor,
    draw_rails,
    draw_wall,
    paste,
)
from cbr_yolo.training.mosaic import Picture
from cbr_yolo.training.sprites import Sprite, in_coat, pick_breed, posed

MOST_COWS = 48


@dataclass(frozen=True)
class Style:
    """How short a cow may be, how much of her must show for her to count, and how many fittings there are."""

    shortest_px: int = 17
    least_seen: float = 0.2
    clutter: int = 7


@dataclass(frozen=True)
class Place:
    """Where one cow goes. `in_stall` puts a divider in front of her."""

    x: float
    y: float
    length_px: float
    angle_deg: float
    lying: bool
    in_stall: bool


def cow_free_patches(picture: Picture, rng: np.random.Generator) -> list[np.ndarray]:
    """Up to two parts of a photo that hold no cow, to stand in for a barn's clutter."""
    whole = np.array(picture.image.shape[1::-1])
    extents = rng.uniform(0.25, 0.7, (30, 2)) * whole
    corners = rng.random((30, 2)) * (whole - extents)
    windows = np.hstack([corners, corners + extents]).astype(int)
    free = windows[intersections(windows, picture.boxes).sum(1) == 0]
    return [np.ascontiguousarray(picture.image[y1:y2, x1:x2]) for x1, y1, x2, y2 in free[:2]]


def place_cows(size: tuple[int, int], overhead: bool, style: Style, rng: np.random.Generator) -> list[Place]:
    """Loners, huddles and rows, from the farthest cow to the nearest."""
    typical_px = np.exp(rng.uniform(np.log(38 if overhead else 27), np.log(0.75 * max(size))))
    perspective = 0 if overhead else rng.uniform(0.2, 1.7)
    lying_share, tilt = rng.choice([0.1, 0.35, 0.7]), rng.normal(0, 7)

    def length_at(y: float) -> float:
        return float(max(style.shortest_px, typical_px * np.exp(perspective * (min(y / size[1], 1) - 0.5))))

    places = []
    for _ in range(rng.integers(1, 3 + min(9, int(520 / typical_px))) if rng.random() < 0.92 else 0):
        at, kind = (
            rng.uniform(0.02, 0.98, 2) * size,
            rng.choice(["loner", "huddle", "row"], p=(0.4, 0.3, 0.3)),
        )
        count = 1 if kind == "loner" else int(rng.integers(2, 7 if kind == "huddle" else 10))
        facing = rng.uniform(0, 360)
        along = np.array([np.sin(np.radians(facing)), np.cos(np.radians(facing))])
        spacing = rng.uniform(0.38, 0.7) if overhead else rng.uniform(0.2, 0.4) + 0.2 * abs(along[0])
        stalls = kind == "row" and rng.random() < 0.55
        row_lies = rng.random() < (0.75 if stalls else lying_share / 2)
        for number in range(count):
            if kind == "row":
                step = along * spacing * (1 + (rng.random() < 0.12)) + rng.normal(0, 0.04, 2)
                angle, lying = rng.normal(facing, 8), row_lies != (rng.random() < 0.12)
            else:
                step = rng.normal(0, (0.5, 0.5 if overhead else 0.25))
                angle, lying = rng.uniform(0, 360), rng.random() < lying_share
            at = at + step * length_at(at[1]) if number else at
            if (at > -0.1 * max(size)).all() and (at < 1.1 * np.array(size)).all():
                length_px = length_at(at[1]) * rng.uniform(0.82, 1.15) * (0.88 if lying else 1)
                angle = angle if overhead else rng.normal(tilt, 7)
                places.append(Place(at[0], at[1], length_px, angle, bool(lying), bool(stalls)))
    return sorted(places[:MOST_COWS], key=lambda place: place.y)


class Barns:
    """Composes barns from sprites, and from patches of real scenery."""

    def __init__(
        self, sprites: Sequence[Sprite], patches: Sequence[np.ndarray], style: Style | None = None
    ) -> None:
        self.sprites, self.patches, self.style = sprites, patches, style or Style()
        classes, real, from_above = np.array([(s.class_id, s.real, s.from_above) for s in sprites]).T
        lies = classes == BEHAVIORS.index(LYING)
        rarity = np.bincount(classes, real).clip(1)[classes] ** -0.4
        # Photos show no cow from above, so drawn ones have a larger share there.
        self.chances = {
            (overhead, lying): _mixture(
                (lies == lying) * real * rarity,
                (lies == lying) * (1 - real) * (from_above == overhead),
                0.55 if overhead else 0.3 if lying else 0.15,
            )
            for overhead in (False, True)
            for lying in (False, True)
        }

    def draw(self, size: tuple[int, int], rng: np.random.Generator) -> Picture:
        """A picture of (width, height)."""
        image = self._empty_barn(size, rng)
        owners = np.zeros(image.shape[:2], np.uint8)
        overhead, breed, one_breed = bool(rng.random() < 0.25), pick_breed(rng), rng.choice([0.2, 0.9])
        light = rng.uniform(0.55, 1.2) * (0.6 + 0.4 * np.array(cv2.mean(image)[:3]) / max(image.mean(), 1))
        shadow_share, rail_color = (
            rng.normal((0, 0.04), 0.03),
            rng.uniform(50, 230) * rng.uniform(0.7, 1.1, 3),
        )
        placed = []
        for place in place_cows(size, overhead, self.style, rng):
            sprite = self.sprites[rng.choice(len(self.sprites), p=self.chances[overhead, place.lying])]
            pixels = posed(sprite, place.length_px, place.angle_deg, rng)
            if sprite.real and rng.random() < one_breed:
                pixels = in_coat(pixels, breed, rng)
            pixels = cv2.multiply(pixels, (*(light * rng.uniform(0.8, 1.2)).tolist(), 1))
            corner = int(place.x - pixels.shape[1] / 2), int(place.y - pixels.shape[0] / 2)
            dx, dy = (shadow_share * place.length_px).astype(int)
            window, opacity = paste(image, pixels, corner, (dx, dy) if rng.random() < 0.6 else None)
            placed.append((sprite.class_id, window, np.count_nonzero(pixels[..., 3] > 127)))
            owners[window][opacity > 0.5] = len(placed)
            if place.in_stall:
                draw_divider(image, (place.x, place.y), place.length_px, place.angle_deg, rail_color, rng)
        for _ in range(rng.choice(3, p=(0.62, 0.3, 0.08))):
            draw_rails(image, rng)
        if rng.random() < 0.2:  # a wall or a trough that hides part of a cow
            before = image.copy()
            draw_wall(image, self._texture(rng), rng, largest=0.3)
            owners[(image != before).any(2)] = 0

        boxes, classes = [], []
        for number, (class_id, window, whole) in enumerate(placed, start=1):
            seen = (owners[window] == number).astype(np.uint8)
            if seen.sum() > max(self.style.least_seen * whole, (0.39 * self.style.shortest_px) ** 2):
                x, y, width, height = np.add(cv2.boundingRect(seen), (window[1].start, window[0].start, 0, 0))
                boxes.append((x, y, x + width, y + height))
                classes.append(class_id)
        return Picture(image, np.array(boxes, float).reshape(-1, 4), np.array(classes, int))

    def _patch(self, rng: np.random.Generator) -> np.ndarray:
        return self.patches[rng.choice(len(self.patches))]

    def _texture(self, rng: np.random.Generator) -> np.ndarray:
        plain = cv2.convertScaleAbs(clouds((32, 32), 5, rng), alpha=12, beta=rng.choice([20, 90, 160, 250]))
        return self._patch(rng) if rng.random() < 0.6 else cv2.merge([plain] * 3)

    def _empty_barn(self, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        image = draw_floor(size, rng) if rng.random() < 0.55 else cv2.resize(self._patch(rng), size)
        for _ in range(rng.integers(0, 6)):
            draw_wall(image, self._texture(rng), rng)
        for _ in range(rng.integers(0, 3)):
            draw_rails(image, rng)
        for _ in range(rng.integers(0, self.style.clutter)):
            draw_fitting(image, rng)
        # Pasted things that are not cows, so that neither a pasted edge nor a dark speck is a clue.
        for _ in range(rng.integers(0, 2 * self.style.clutter)):
            size_px = np.exp(rng.uniform(2.3, 5 if rng.random() < 0.3 else 3.8))
            width, height = (size_px * rng.uniform(0.6, 1.2, 2)).astype(int).tolist()
            rim = np.hypot(*np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)))
            outline = (rim + 0.25 * clouds((width, height), 5, rng) < 0.75).astype(np.uint8) * 255
            texture = cv2.resize(self._texture(rng), (width, height), interpolation=cv2.INTER_AREA)
            texture = cv2.convertScaleAbs(texture, alpha=rng.choice([0.25, 0.6, 1, 1.4]))
            blob = np.dstack([texture, cv2.blur(outline, (2, 2))])
            paste(image, blob, (rng.choice(size[0]), rng.choice(size[1])), (0, 3))
        return image


def _mixture(real: np.ndarray, drawn: np.ndarray, drawn_share: float) -> np.ndarray:
    """Chances from two sets of weights, either of which may be all zero."""
    chances = (1 - drawn_share) * real / max(real.sum(), 1e-9) + drawn_share * drawn / max(drawn.sum(), 1e-9)
    return chances / chances.sum()
