"""The pictures that the shipped behavior models learn from: photos and simulated barns, as recorded."""

from __future__ import annotations

import functools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbr_yolo.cores import core_count
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.yolo import YoloDataset
from cbr_yolo.media.photos import read_photo
from cbr_yolo.training.barns import Barns, Style, cow_free_patches
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.mosaic import Mosaics, Picture, read_picture
from cbr_yolo.training.sprites import Sprite, drawn_sprite

DRAWN_COWS = 1500
ZOOM = (0.27, 1.4)
TURNED_SHARE = 0.1


@dataclass(frozen=True)
class Scenes:
    """Draws from the training split alone."""

    photos: Mosaics
    barns: Barns

    def styled(self, style: Style) -> Scenes:
        """With barns of another style."""
        return Scenes(self.photos, Barns(self.barns.sprites, self.barns.patches, style))

    def draw(self, size: tuple[int, int], barn_share: float, rng: np.random.Generator) -> Picture:
        """A picture of (width, height)."""
        in_barn = rng.random() < barn_share
        quarters = int(rng.integers(1, 4)) if rng.random() < TURNED_SHARE else 0
        source = self.barns if in_barn else self.photos
        picture = source.draw(size[::-1] if quarters % 2 else size, rng).turned(quarters)
        return replace(picture, image=as_recorded(picture.image, 0.7 if in_barn else 0.6, rng))


def prepare_scenes(data: YoloDataset, cutouts: Path) -> Scenes:
    """The training split's photos, and barns made of their cows and scenery."""
    with ProcessPoolExecutor(core_count()) as pool:
        read = functools.partial(read_picture, class_count=len(BEHAVIORS))
        pictures = list(pool.map(read, data.splits["train"], chunksize=16))
        drawn = list(pool.map(drawn_sprite, range(DRAWN_COWS), chunksize=16))
    real = [
        Sprite(read_photo(file, "RGBA"), class_id)
        for class_id in range(len(BEHAVIORS))
        for file in sorted(cutouts.glob(f"{class_id}-*"))
    ]
    rng = np.random.default_rng(0)
    patches = [patch for picture in pictures for patch in cow_free_patches(picture, rng)]
    return Scenes(Mosaics(pictures, ZOOM), Barns(real + drawn, patches))
