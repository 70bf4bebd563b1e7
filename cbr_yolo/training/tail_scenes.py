"""Pictures of races for the shipped locator, drawn afresh from pools of shapes, coats and floors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from cbr_yolo.bcs.depth.back import Back
from cbr_yolo.data.behaviors import EATING, STANDING, WALKING
from cbr_yolo.data.boxes import covered, frame_box
from cbr_yolo.simulate.back import CELL_MM, TAIL_BOX_MM, cow_heights, person_heights
from cbr_yolo.simulate.barn import clouds, draw_floor, draw_rails, draw_wall
from cbr_yolo.simulate.coats import SIZE, TAIL_CELL, draw_coat, dress, lay, light, placing
from cbr_yolo.simulate.cow import Cow
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.mosaic import Picture
from cbr_yolo.training.poses import bend, put_head, put_hide, real_ends
from cbr_yolo.training.rumps import Rump, drawn_rump, graft

Item = TypeVar("Item")
FLOOR_PX = 512
TAIL_PX = (34, 150)
BODY_PARTS = 4
"""Floor, rump, trunk and front. Telling them apart at every cell teaches far more than a box does."""


class TailScenes:
    """`photos` lend textures, once their cows are painted out. `rumps` are real cows, cut out."""

    def __init__(
        self, backs: Sequence[Back], rumps: Sequence[Rump], photos: Sequence[Picture], pool: int = 900
    ) -> None:
        rng = np.random.default_rng(0)
        self.rumps, self.ends = rumps, [real_ends(rump) for rump in rumps]
        self.floors = [_floor(photos, rng) for _ in range(pool)]
        self.coats = [draw_coat(rng) for _ in range(pool)] + [_real_coat(rump) for rump in rumps[: pool // 5]]
        self.shapes = [
            light(
                graft(backs[n // 2 % len(backs)], rng) if n % 2 else cow_heights(n, rng.uniform(1.75, 4.75)),
                rng,
            )
            for n in range(pool)
        ]
        self.people = [light(person_heights(rng), rng) for _ in range(pool // 8 + 1)]
        poses = (STANDING, WALKING, WALKING, EATING)
        self.drawn = [
            drawn_rump(
                Cow(n, poses[n % 4], rng.uniform(50, 130), rng.uniform(0, 6)), rng.uniform(35, 90), 130
            )
            for n in range(pool // 4 + 1)
        ]

    def floor(self, size: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An empty scene of (width, height)."""
        x, y = rng.integers(FLOOR_PX - size + 1)
        return np.rot90(any_of(self.floors, rng), int(rng.integers(4)))[
            y : y + size[1], x : x + size[0]
        ].copy()

    def draw(self, side_px: int, rng: np.random.Generator) -> tuple[Picture, np.ndarray]:
        """A square picture with its tail boxes, and the body part at each of its pixels."""

        # Frames that are not square are padded with gray, below or to the right.
        size = rng.permutation(
            [side_px, side_px if rng.random() < 0.65 else int(side_px * rng.uniform(0.54, 0.9))]
        )
        image, parts = self.floor(size, rng), np.zeros(size[::-1], np.uint8)
        tail_px = np.exp(rng.uniform(*np.log(TAIL_PX)))
        shadow = (
            tuple((rng.normal(0, 0.15, 2) * tail_px).astype(int).tolist()) if rng.random() < 0.7 else None
        )
        for _ in range(rng.choice(3, p=(0.7, 0.25, 0.05))):
            clothes = np.full((*SIZE[::-1], 3), rng.uniform(0, 1) ** 2 * rng.uniform(120, 255, 3), np.uint8)
            affine = placing(
                TAIL_CELL, rng.random(2) * size, rng.uniform(0, 7), tail_px * CELL_MM / TAIL_BOX_MM
            )
            lay(image, dress(any_of(self.people, rng), clothes), affine, shadow)

        heading, boxes = rng.uniform(0, 2 * np.pi), np.zeros((0, 4))
        forward, sideways = np.array(
            [[np.cos(heading), np.sin(heading)], [-np.sin(heading), np.cos(heading)]]
        )
        at = rng.uniform(0.2, 0.8, 2) * size - forward * tail_px * rng.choice(
            [0, 0.5, 1.2, 2.2, rng.uniform(2.5, 5)]
        )
        others = [forward * -rng.uniform(5, 7), sideways * rng.uniform(1.6, 3) + forward * rng.normal(0, 2)]
        spots = [at + other * tail_px for other in others if rng.random() < 0.3] + [at] * (
            rng.random() < 0.96
        )
        for spot in spots:
            kind, side = rng.choice(3, p=(0.9, 0.05, 0.05)), tail_px * rng.uniform(0.92, 1.08)
            turn = heading + rng.normal(0, 0.12)
            if kind == 0 or not self.rumps:
                sprite = bend(dress(any_of(self.shapes, rng), any_of(self.coats, rng)), rng)
                for end, put in enumerate((put_hide, put_head)):
                    if self.ends and rng.random() < 0.4:
                        put(sprite, any_of(self.ends, rng)[end], rng)
                cow = Rump(sprite, TAIL_CELL, TAIL_BOX_MM / CELL_MM)
            else:
                cow = any_of(self.drawn if kind == 1 else self.rumps, rng)
                turn = turn + np.pi if kind == 1 else rng.normal(np.pi / 2, 1.2)
            stretch = np.exp(rng.normal(0, (0.06, 0.1))) * (rng.choice([-1, 1]), 1)
            scale = side / cow.side_px * stretch
            if kind == 0 and rng.random() < 0.35:  # a wide lens sees her thighs and flank, below her back
                lower = cv2.multiply(cow.sprite, (*[rng.uniform(0.5, 1)] * 3, 1))
                lay(
                    image,
                    lower,
                    placing(cow.center, spot + rng.normal(0, 0.16, 2) * side, turn, 0.8 * scale),
                    None,
                )
            window, opacity = lay(image, cow.sprite, placing(cow.center, spot, turn, scale), shadow)
            down, across = np.ogrid[window]
            away = ((across - spot[0]) ** 2 + (down - spot[1]) ** 2) / side**2
            np.copyto(parts[window], np.uint8(1) + (away > 0.8) + (away > 9), where=opacity > 0.5)
            boxes = np.vstack([boxes, np.r_[spot - side / 2, spot + side / 2]])

        if rng.random() < 0.12:
            draw_rails(image, rng)
        if rng.random() < 0.6:  # or it would learn that nothing greenish is a cow, and that a red mat is one
            hues = cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL) + np.array([rng.integers(256), 0, 0], np.uint8)
            casts = np.linspace(0, 1, 256)[:, None, None] ** np.exp(rng.normal(0.1, 0.15, 3))
            image = cv2.LUT(cv2.cvtColor(hues, cv2.COLOR_HSV2RGB_FULL), (255 * casts).astype(np.uint8))
        boxes = boxes[covered(boxes, np.r_[0, 0, size][None])[:, 0] > 0.55]
        padding = 0, int(side_px - size[1]), 0, int(side_px - size[0]), cv2.BORDER_CONSTANT
        if rng.random() < 0.8:  # automatic exposure
            brightest = np.quantile(image[::8, ::8], 0.97)
            image = cv2.convertScaleAbs(image, alpha=np.clip(rng.uniform(170, 250) / (brightest + 1), 1, 4))
        image = cv2.copyMakeBorder(through_camera(image, rng), *padding, value=(114,) * 3)
        return Picture(image, boxes, np.zeros(len(boxes), int)), cv2.copyMakeBorder(parts, *padding)


def any_of(pool: Sequence[Item], rng: np.random.Generator) -> Item:
    """One at random."""
    return pool[int(rng.integers(len(pool)))]


def through_camera(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The faults of a camera over a race, on top of any barn camera's."""
    if rng.random() < 0.5:  # uneven, colored light
        tint = [1 + rng.uniform(0, 0.15) * clouds((image.shape[1], image.shape[0]), 3, rng) for _ in range(3)]
        image = cv2.multiply(image, cv2.merge(tint), dtype=cv2.CV_8U)
    if rng.random() < 0.25:  # exposure set for a dark floor, which turns black coats gray
        image = cv2.convertScaleAbs(image, alpha=rng.uniform(1, 1.9), beta=rng.uniform(0, 70))
    if rng.random() < 0.2:
        image = cv2.blur(image, rng.permutation([1, int(rng.integers(2, 8))]).tolist())
    return as_recorded(image, 0.5, rng)


def _floor(photos: Sequence[Picture], rng: np.random.Generator) -> np.ndarray:
    def texture() -> np.ndarray:
        if not photos or rng.random() < 0.7:
            return draw_floor((FLOOR_PX, FLOOR_PX), rng)
        photo = any_of(photos, rng)
        image, cover = photo.image.copy(), draw_floor(tuple(frame_box(photo.image)[:2].tolist()), rng)
        for x1, y1, x2, y2 in photo.boxes.astype(int):
            image[y1:y2, x1:x2] = cover[y1:y2, x1:x2]
        return cv2.resize(image, (FLOOR_PX, FLOOR_PX))

    floor = texture()
    for _ in range(rng.integers(4)):
        gain = rng.uniform(0.3, 2.2) * np.eye(3) * rng.uniform(0.75, 1.25, 3)
        draw_wall(floor, cv2.transform(texture(), gain), rng)
    for _ in range(rng.integers(4)):
        draw_rails(floor, rng)
    return floor


def _real_coat(rump: Rump) -> np.ndarray:
    """Her flank, mirrored until it covers a cow."""
    rows, columns = rump.sprite.shape[:2]
    flank = rump.sprite[rows * 15 // 100 : rows // 2, columns * 3 // 10 : columns * 7 // 10, :3]
    flank = cv2.resize(np.ascontiguousarray(flank.transpose(1, 0, 2)), (SIZE[0] // 2, SIZE[1] // 3))
    return np.pad(flank, ((0, SIZE[1] - len(flank)), (0, SIZE[0] - flank.shape[1]), (0, 0)), "reflect")
