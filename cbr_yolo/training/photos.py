"""A labelled set as training pictures, read as they are needed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.labelled import Labelled
from cbr_yolo.media.photos import fit_to, read_reduced
from cbr_yolo.training.loop import Batch
from cbr_yolo.training.mosaic import Mosaics, Picture
from cbr_yolo.training.objective import draw_batch

CACHE_BYTES = 2_000_000_000


class Photos(Sequence[Picture]):
    """Each at `side_px`. Those that fit in `CACHE_BYTES` are decoded only once."""

    def __init__(self, items: Sequence[Labelled], names: Sequence[str], side_px: int) -> None:
        self.items, self.side_px = items, side_px
        self.classes = [np.array([names.index(name) for name in item.names], int) for item in items]
        self._read = functools.lru_cache(CACHE_BYTES // (3 * side_px**2))(self._picture)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        return self._read(int(index))

    def _picture(self, index: int) -> Picture:
        image = fit_to(read_reduced(self.items[index].photo, self.side_px)[0], self.side_px)
        return Picture(image, self.items[index].boxes * frame_box(image), self.classes[index])

    def batches(
        self,
        side_px: int,
        zoom: tuple[float, float],
        turn: float,
        change: Callable[[np.ndarray, np.random.Generator], np.ndarray],
    ) -> Callable[[int, np.random.Generator], Batch]:
        """Square mosaics for `fit`, each passed through `change`."""
        mosaics = Mosaics(self, zoom, turn=turn, classes=self.classes)

        def draw(rng: np.random.Generator) -> Picture:
            picture = mosaics.draw((side_px, side_px), rng)
            return replace(picture, image=change(picture.image, rng))

        return functools.partial(draw_batch, draw)
