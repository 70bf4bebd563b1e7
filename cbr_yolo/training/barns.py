"""Training pictures of barns that do not exist, filled with cut-out and drawn cows.

The labelled photos are of pastures at eye level. These add what they lack: a view from above,
bare floors, black-and-white coats, crowding, and rails in front of the cows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbr_yolo.data.behaviors import BEHAVIORS, LYING, STANDING
from cbr_yolo.data.boxes import intersections
from cbr_yolo.simulate.barn import clouds, draw_floor, draw_rails, draw_wall, paste
from cbr_yolo.simulate.cow import Cow, draw_cow
from cbr_yolo.training.mosaic import Picture


@dataclass(frozen=True)
class Sprite:
    """One cow as RGBA. `any_way_up` marks one that lies across the image and may be rotated freely."""

    image: np.ndarray
    class_id: int
    any_way_up: bool
    real: bool = True


def drawn_sprite(seed: int) -> Sprite:
    """A simulated cow from a high or overhead camera."""
    rng = np.random.default_rng(seed)
    overhead = rng.random() < 0.45
    # From straight above, a still picture cannot show eating or walking.
    behavior = str(rng.choice([STANDING, LYING, LYING] if overhead else [*BEHAVIORS, STANDING, LYING]))
    any_heading = behavior in (STANDING, LYING) and not overhead
    heading = rng.uniform(0, 360) if any_heading else rng.normal(rng.choice([0, 180]), 8 if overhead else 30)
    cow = Cow(seed, behavior, heading, stride=rng.choice([-1, 1]) * rng.uniform(1.2, 2.2))
    image, _ = draw_cow(cow, rng.uniform(62, 90) if overhead else rng.uniform(12, 55), px_per_m=110)
    return Sprite(image, BEHAVIORS.index(behavior), overhead, real=False)


def cow_free_patches(picture: Picture, rng: np.random.Generator) -> list[np.ndarray]:
    """Up to two parts of a photo that hold no cow, to stand in for a barn's clutter."""
    whole = np.array(picture.image.shape[1::-1])
    extents = rng.uniform(0.25, 0.7, (30, 2)) * whole
    corners = rng.random((30, 2)) * (whole - extents)
    windows = np.hstack([corners, corners + extents]).astype(int)
    free = windows[intersections(windows, picture.boxes).sum(1) == 0]
    return [np.ascontiguousarray(picture.image[y1:y2, x1:x2]) for x1, y1, x2, y2 in free[:2]]


class Barns:
    """Composes barns from sprites, and from patches of real scenery."""

    def __init__(self, sprites: Sequence[Sprite], patches: Sequence[np.ndarray]) -> None:
        self.sprites, self.patches = sprites, patches
        classes, real, any_way_up = np.array([(s.class_id, s.real, s.any_way_up) for s in sprites]).T
        # Real and drawn cows get their shares. Among the real, rare classes and lying are favored.
        rarity = np.bincount(classes, real).clip(1)[classes] ** -0.7 * (
            1 + 0.6 * (classes == BEHAVIORS.index(LYING))
        )
        chances = sum(
            share * part / max(part.sum(), 1e-9) for share, part in ((0.68, real * rarity), (0.32, 1 - real))
        )
        from_above = chances * any_way_up * (2 - real)
        self.chances = {False: chances / np.sum(chances), True: from_above / from_above.sum()}

    def draw(self, size: tuple[int, int], rng: np.random.Generator) -> Picture:
        """A picture of (width, height)."""
        image = self._empty_barn(size, rng)
        owners = np.zeros(image.shape[:2], np.uint8)
        overhead = bool(rng.random() < 0.25)
        typical_px = np.exp(rng.uniform(np.log(110 if overhead else 60), np.log(0.75 * max(size))))
        count = rng.integers(0, 3 + min(9, int(900 / typical_px)))
        places = rng.uniform(0.02, 0.98, (count, 2)) * size
        angles = rng.uniform(0, 360, count)
        if overhead and rng.random() < 0.6:  # side by side, as in stalls or along a barrier
            facing = rng.normal(rng.choice([0, 90, 90]), 12)
            stalls = (
                rng.permutation(np.arange(-4, 5))[: count + 2, None] * rng.uniform(0.42, 0.7) * typical_px
            )
            places = rng.uniform(0.3, 0.7, 2) * size + stalls * [
                np.sin(np.radians(facing)),
                np.cos(np.radians(facing)),
            ]
            places += rng.normal(0, 0.04 * typical_px, places.shape)
            angles = rng.normal(facing, 7, len(places))
        else:
            for index in np.flatnonzero(rng.random(count) < 0.22):  # cows keep company
                places[index] = places[index - 1] + rng.normal(0, 0.5, 2) * typical_px
        shadow_share, perspective = rng.normal((0, 0.04), 0.03), 0 if overhead else rng.uniform(0, 1.1)
        placed = []
        for index in places[:, 1].argsort():  # nearer cows are lower, larger and in front
            x, y = places[index]
            length_px = max(32, typical_px * rng.uniform(0.8, 1.2) * (1 + perspective * (y / size[1] - 0.5)))
            sprite = self.sprites[rng.choice(len(self.sprites), p=self.chances[overhead])]
            turned = overhead or (sprite.any_way_up and rng.random() < (0.25 if sprite.real else 1))
            pixels = _posed(sprite, length_px, angles[index] if turned else rng.normal(0, 8), rng)
            corner = int(x - pixels.shape[1] / 2), int(y - pixels.shape[0] / 2)
            dx, dy = (shadow_share * length_px).astype(int)
            window, opacity = paste(image, pixels, corner, (dx, dy) if rng.random() < 0.6 else None)
            placed.append((sprite.class_id, window, np.count_nonzero(pixels[..., 3] > 127)))
            owners[window][opacity > 0.5] = len(placed)
        for _ in range(rng.choice(3, p=(0.5, 0.35, 0.15))):
            draw_rails(image, rng)

        boxes, classes = [], []
        for number, (class_id, window, whole) in enumerate(placed, start=1):
            seen = (owners[window] == number).astype(np.uint8)
            if seen.sum() > max(0.2 * whole, 80):
                x, y, width, height = np.add(cv2.boundingRect(seen), (window[1].start, window[0].start, 0, 0))
                boxes.append((x, y, x + width, y + height))
                classes.append(class_id)
        return Picture(image, np.array(boxes, float).reshape(-1, 4), np.array(classes, int))

    def _patch(self, rng: np.random.Generator) -> np.ndarray:
        return self.patches[rng.choice(len(self.patches))]

    def _empty_barn(self, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        image = draw_floor(size, rng) if rng.random() < 0.7 else cv2.resize(self._patch(rng), size)
        for _ in range(rng.integers(0, 6)):
            plain = cv2.convertScaleAbs(
                clouds((32, 32), 5, rng), alpha=12, beta=rng.choice([20, 90, 160, 250])
            )
            draw_wall(image, self._patch(rng) if rng.random() < 0.6 else cv2.merge([plain] * 3), rng)
        for _ in range(rng.integers(0, 4)):
            draw_rails(image, rng)
        # Pasted things that are not cows, so that a pasted edge is no clue.
        for _ in range(rng.integers(0, 3)):
            width, height = rng.integers(25, 160, 2).tolist()
            outline = cv2.ellipse(
                np.zeros((height, width), np.uint8),
                ((width / 2, height / 2), (0.8 * width, 0.8 * height), 0),
                255,
                -1,
            )
            outline[clouds((width, height), 4, rng) > 0.8] = 0
            blob = np.dstack([cv2.resize(self._patch(rng), (width, height)), cv2.blur(outline, (2, 2))])
            paste(image, blob, (rng.choice(size[0]), rng.choice(size[1])), (0, 4))
        return image


def _posed(sprite: Sprite, length_px: float, angle_deg: float, rng: np.random.Generator) -> np.ndarray:
    """The sprite scaled, turned and relit."""
    pixels = sprite.image
    while max(pixels.shape) > 1.7 * length_px:
        pixels = cv2.pyrDown(pixels)
    height, width = pixels.shape[:2]
    linear = cv2.getRotationMatrix2D((0, 0), angle_deg, length_px / max(width, height))[:, :2]
    linear = linear * (rng.choice([-1, 1]), rng.uniform(0.85, 1.2 if sprite.real else 1.35))
    extent = np.abs(linear) @ (width, height) + 2
    warp = np.c_[linear, (extent - linear @ (width, height)) / 2]
    pixels = cv2.warpAffine(pixels, warp, extent.astype(int).tolist())
    if sprite.real and rng.random() < 0.4:
        pixels = _with_patches(pixels, rng)
    gain = rng.uniform(0.55, 1.3)
    return cv2.multiply(pixels, (gain, gain, gain, 1))


def _with_patches(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give a cow a Holstein's coat, and keep the shading that shows her shape."""
    size = pixels.shape[1::-1]
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGBA2GRAY).astype(np.float32) + 25
    shading = (gray / max(cv2.mean(gray, pixels[..., 3])[0], 25)) ** 0.65
    pattern = clouds(size, int(rng.integers(4, 9)), rng) + rng.uniform(0.1, 0.4) * clouds(size, 22, rng)
    dark, light = rng.uniform(15, 55), rng.uniform(170, 250)
    coat = cv2.convertScaleAbs(
        shading * (dark + (light - dark) * (7 * (pattern + rng.normal(0, 0.8))).clip(0, 1))
    )
    return cv2.merge([coat, coat, coat, pixels[..., 3]])
