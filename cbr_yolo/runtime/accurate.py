"""The accurate model: a frozen DINOv2 with a small head. It sees a frame whole, and then zooms in."""

from __future__ import annotations

import math
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cbr_yolo.data.boxes import areas, centers, frame_box
from cbr_yolo.data.detections import FAINT, SURE, Detections
from cbr_yolo.runtime.card import ENCODER, GRAPH, ModelCard
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.fusion import CELL_PX, CowMap, View, fuse
from cbr_yolo.runtime.places import Places
from cbr_yolo.runtime.scenes import shows_scene

Network = Callable[[np.ndarray], np.ndarray]
"""From an RGB image, whose sides are whole patches, to the head's maps."""

PATCH_PX = 14
WHOLE_PATCHES = 950
"""The encoder's time goes by the number of patches, so the whole view has this many in any frame."""
WINDOWS = ((24, 24), (32, 18), (18, 32))
"""The shapes of a zoomed window, in patches across and down."""
MARGIN_PATCHES = 2
MOST_ENLARGED = 3.0
"""Beyond this, a frame's own pixels have nothing more to show."""
WORTH_A_WINDOW = 0.1
CONTRAST = 2.2
"""Stretches the heat, which is seldom over 0.7, into a confidence like a YOLO's."""


@dataclass(frozen=True)
class Zoom:
    """Up to `windows` are opened at `factor` times the whole view, on cows under `size_px` in that view."""

    factor: int
    size_px: float
    windows: int


USUAL = (Zoom(2, 50, 4), Zoom(4, 11, 1))
THOROUGH = (Zoom(2, 60, 5), Zoom(4, 16, 3))


def cpu_network(folder: Path, threads: int = 0) -> Network:
    """Both graphs take any size at no cost, so each is compiled only once. That is done on a thread."""

    def compile_both() -> tuple[CpuEngine, CpuEngine]:
        encoder = CpuEngine(folder / ENCODER, threads, fixed_shapes=0)
        head = CpuEngine(folder / GRAPH, threads, fixed_shapes=0, takes_image=False)
        head(encoder(np.zeros((4 * PATCH_PX, 4 * PATCH_PX, 3), np.uint8))[0])
        return encoder, head

    engines = ThreadPoolExecutor(1).submit(compile_both)

    def network(image: np.ndarray) -> np.ndarray:
        encoder, head = engines.result()
        return head(encoder(image)[0])[0].copy()

    return network


def whole_view_patches(image: np.ndarray) -> np.ndarray:
    """How many patches the whole view has, across and down."""
    size = np.array(image.shape[1::-1])
    return np.rint(size * np.sqrt(WHOLE_PATCHES / size.prod())).astype(int).clip(4, WHOLE_PATCHES // 4)


class AccurateDetector:
    """`fast` is the YOLO that `adapt` distilled from this model, if it has one that agrees with it.

    With `every_frame`, it runs on each frame of a video, however many. `patches` counts its work so far.
    Teaching narrows a model, so pictures of any other scene go to the one that `untaught` loads.
    """

    def __init__(
        self, card: ModelCard, network: Network, fast: Detector | None = None, every_frame: bool = False
    ) -> None:
        self.card, self.network, self.fast, self.every_frame = card, network, fast, every_frame
        self.threshold, self.patches = card.threshold or SURE, 0
        self.untaught: Callable[[], AccurateDetector] | None = None

    def __call__(self, image: np.ndarray, least: float = FAINT) -> Detections:
        return self._find(image, least, mirrored=False)

    def look_again(self, image: np.ndarray) -> Detections:
        """A second opinion: in a mirror, and more closely."""
        return self._find(image, FAINT, mirrored=True)

    def _find(self, image: np.ndarray, min_confidence: float, mirrored: bool) -> Detections:
        if self.untaught and not shows_scene(image, self.card.scenes):
            other = self.untaught()
            other.patches = 0
            found = other._find(image, min_confidence, mirrored)
            self.patches += other.patches
            added = len(self.card.classes) - len(other.card.classes)
            return Detections(found.boxes, np.pad(found.scores, ((0, 0), (0, added))))
        if not mirrored:
            return self.read(self.map_cows(image), image, min_confidence)
        found = self.read(self.map_cows(image[:, ::-1], THOROUGH), image[:, ::-1], min_confidence)
        boxes = found.boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + frame_box(image) * (1, 0, 1, 0)
        return Detections(boxes, found.scores)

    def time_a_patch(self) -> float:
        """The seconds that one takes on this machine."""
        blank = np.zeros((*np.multiply(WINDOWS[0], PATCH_PX), 3), np.uint8)
        return min(timeit.repeat(lambda: self.network(blank), number=1, repeat=2)) / math.prod(WINDOWS[0])

    def read(self, cow_map: CowMap, image: np.ndarray, min_confidence: float) -> Detections:
        """The cows in the image's pixels. A heat of the card's threshold is a confidence of `SURE`."""
        threshold_odds, sure_odds = _odds(self.threshold), _odds(SURE)
        lowest_odds = threshold_odds * (_odds(min_confidence) / sure_odds) ** (1 / CONTRAST)
        found = self.cows(cow_map, image, lowest_odds / (1 + lowest_odds))
        heat = found.confidence.clip(1e-6, 1 - 1e-6)
        odds = sure_odds * (_odds(heat) / threshold_odds) ** CONTRAST
        return Detections(found.boxes * frame_box(image), found.scores * (odds / (1 + odds) / heat)[:, None])

    def cows(self, cow_map: CowMap, image: np.ndarray, min_heat: float) -> Detections:
        """In fractions, with scores that sum to each cow's heat."""
        found = cow_map.cows(min_heat)
        return (
            Places(**self.card.places).weigh(found, image, self.card.classes) if self.card.places else found
        )

    def map_cows(self, image: np.ndarray, zooms: tuple[Zoom, ...] = USUAL) -> CowMap:
        """Each zoom goes where the views before it show small cows, however faintly."""
        whole = whole_view_patches(image)
        views = [self._view(image, whole, 1, np.zeros(2, int), whole)]
        cow_map = fuse(views)
        for zoom in zooms:
            if zoom.factor * whole[0] * PATCH_PX > MOST_ENLARGED * image.shape[1]:
                break
            windows = list(choose_windows(cow_map.cows(WORTH_A_WINDOW / 2), whole, zoom))
            views += [self._view(image, whole, zoom.factor, *window) for window in windows]
            cow_map = fuse(views) if windows else cow_map
        return cow_map

    def _view(
        self, image: np.ndarray, whole: np.ndarray, zoom: int, corner: np.ndarray, extent: np.ndarray
    ) -> View:
        patch_px = np.array(image.shape[1::-1]) / (whole * zoom)
        (x1, y1), (x2, y2) = np.rint([corner * patch_px, (corner + extent) * patch_px]).astype(int)
        interpolation = cv2.INTER_AREA if patch_px[0] > PATCH_PX else cv2.INTER_CUBIC
        pixels = cv2.resize(image[y1:y2, x1:x2], (extent * PATCH_PX).tolist(), interpolation=interpolation)
        self.patches += int(extent.prod())
        x, y = corner * PATCH_PX // CELL_PX
        return View(self.network(pixels), zoom, (x, y))


def choose_windows(
    found: Detections, whole: np.ndarray, zoom: Zoom
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Corners and extents, in patches of the zoomed frame: each time, the window with the most small cows."""
    grid = whole * zoom.factor
    size_px = np.sqrt(areas(found.boxes) * whole.prod()) * PATCH_PX
    x, y = (centers(found.boxes) * grid).astype(int).clip(0, grid - 1).T
    need = np.zeros(grid[::-1], np.float32)
    np.add.at(need, (y, x), found.confidence * (2 - 2 * size_px / zoom.size_px).clip(0, 1))
    margin = 2 * MARGIN_PATCHES  # lets a window at the frame's edge claim the cows there
    need, worths = np.pad(need, margin), [_worth(extent) for extent in np.minimum(WINDOWS, grid)]
    for _ in range(zoom.windows):
        options = [(cv2.matchTemplate(need, worth, cv2.TM_CCORR), worth) for worth in worths]
        gains, worth = max(options, key=lambda option: option[0].max())
        _, gain, _, (left, top) = cv2.minMaxLoc(gains)
        if gain < WORTH_A_WINDOW:
            return
        extent = np.array(worth.shape[::-1])
        need[top : top + extent[1], left : left + extent[0]] *= (1 - worth).clip(0)
        yield (np.array([left, top]) - margin).clip(0, grid - extent), extent


def _worth(extent: np.ndarray) -> np.ndarray:
    """A cow is worth nothing at a window's edge, which cuts her, and a little extra in its middle."""
    across, down = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in extent)
    inward = np.minimum.outer(down, across)
    return ((inward / MARGIN_PATCHES - 0.5).clip(0, 1) + 0.005 * inward).astype(np.float32)


def _odds(chance: Any) -> Any:
    return chance / (1 - chance)
