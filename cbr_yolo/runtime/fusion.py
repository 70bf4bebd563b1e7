"""Join what the accurate model saw in several views of one frame, and read the cows off the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbr_yolo.data.boxes import centers, frame_box, sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.runtime.context import drop_duplicates, heat_in_context

CELL_PX = 7
"""The side of one cell of the head's maps, in the pixels that the network saw."""
BEST_SEEN_PX = (10, 80)
"""A view counts for less where a cow's size in it, the root of her box's area, is outside this range."""
FADE_CELLS = 6
"""A view counts for less this near to an edge that may cut a cow."""
FAINT_PEAK = 0.06
MOST_COWS = 500


@dataclass(frozen=True)
class View:
    """The head's maps for a window of the frame, which was `zoom` times the size of the whole view.

    `corner` is the window's (x, y), in its own cells.
    """

    maps: np.ndarray
    zoom: int = 1
    corner: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class CowMap:
    """For each cell of a frame: the chance of a cow's center, her box's distances in cells, her logits."""

    heat: np.ndarray
    distances: np.ndarray
    logits: np.ndarray

    def cows(self, min_heat: float) -> Detections:
        """One for each peak, the surest first. Boxes are in fractions, and scores sum to the cow's heat."""
        peaks = self.heat >= np.maximum(cv2.dilate(self.heat, np.ones((3, 3))), min(min_heat, FAINT_PEAK))
        rows, columns = np.nonzero(peaks)
        order = np.argsort(-self.heat[rows, columns], kind="stable")[:MOST_COWS]
        found = drop_duplicates(self.at(rows[order], columns[order]))
        heat = heat_in_context(found, self.heat.shape[1] / self.heat.shape[0])
        kept = np.argsort(-heat, kind="stable")[: np.sum(heat >= min_heat)]
        logits = np.reshape([self._logits_in(box) for box in found.boxes[kept]], (-1, self.logits.shape[2]))
        return Detections(found.boxes[kept], _softmax(logits) * heat[kept, None])

    def _logits_in(self, box: np.ndarray) -> np.ndarray:
        """The cells around her middle vote, which is steadier than the one at the peak."""
        box = box * frame_box(self.heat)
        x1, y1 = (centers(box) - 0.2 * sizes(box)).astype(int)
        x2, y2 = (centers(box) + 0.2 * sizes(box)).astype(int) + 1
        heat = self.heat[y1:y2, x1:x2]
        return np.tensordot(heat, self.logits[y1:y2, x1:x2], 2) / heat.sum()

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Detections:
        """What those cells predict."""
        boxes = np.c_[columns, rows, columns, rows] + 0.5 + self.distances[rows, columns] * (-1, -1, 1, 1)
        return Detections(
            (boxes / np.tile(self.heat.shape[::-1], 2)).clip(0, 1),
            _softmax(self.logits[rows, columns]) * self.heat[rows, columns, None],
        )


def fuse(views: Sequence[View]) -> CowMap:
    """Average the views, each by how well it suits the size of what is there. The first is of the whole."""
    finest = max(view.zoom for view in views)
    shape = np.multiply(views[0].maps.shape[:2], finest)
    layers = [_Layer(view, finest, shape) for view in views]

    def mean(values: Sequence[np.ndarray], weights: Sequence[np.ndarray]) -> np.ndarray:
        total, weight = np.zeros((*shape, values[0].shape[2]), np.float32), np.zeros((*shape, 1), np.float32)
        for layer, own_values, own_weights in zip(layers, values, weights, strict=True):
            total[layer.window] += own_values * own_weights
            weight[layer.window] += own_weights
        return total / weight

    size = mean([layer.size for layer in layers], [layer.fade * layer.heat**2 for layer in layers])
    weights = []
    for layer in layers:
        size_px = size[layer.window] * (CELL_PX / layer.enlarged)
        suits = 1 / (1 + (BEST_SEEN_PX[0] / size_px) ** 3) / (1 + (size_px / BEST_SEEN_PX[1]) ** 3)
        weights.append(layer.fade * suits)
    heat = mean([layer.heat for layer in layers], weights)
    rest = mean(
        [layer.rest for layer in layers], [w * one.heat for w, one in zip(weights, layers, strict=True)]
    )
    return CowMap(heat[..., 0], rest[..., :4], rest[..., 4:])


class _Layer:
    """A view on the finest view's grid."""

    def __init__(self, view: View, finest: int, shape: np.ndarray) -> None:
        maps, self.enlarged = view.maps, finest // view.zoom
        (x, y), (height, width) = (
            np.multiply(view.corner, self.enlarged),
            np.multiply(maps.shape[:2], self.enlarged),
        )
        self.window = slice(y, y + height), slice(x, x + width)

        def enlarge(values: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
            return np.atleast_3d(cv2.resize(values, (width, height), interpolation=interpolation))

        odds = np.exp(maps[..., :5].clip(-30, 30))
        distances = odds[..., 1:5].clip(0.1, 400) * self.enlarged
        self.heat = enlarge(odds[..., 0] / (1 + odds[..., 0]), cv2.INTER_CUBIC).clip(1e-4, 1)
        self.size = enlarge(np.sqrt((distances[..., :2] + distances[..., 2:]).prod(2)))
        self.rest = enlarge(np.dstack([distances, maps[..., 5:]]))
        down, across = (
            _fade(start, length, whole, FADE_CELLS * self.enlarged)
            for start, length, whole in ((y, height, shape[0]), (x, width, shape[1]))
        )
        self.fade = np.outer(down, across)[..., None]


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def _fade(start: int, length: int, whole: int, margin: int) -> np.ndarray:
    """The frame's own edge cuts nothing that another view could see."""
    places = np.arange(length, dtype=np.float32) + 0.5
    before = places / margin if start > 0 else np.ones_like(places)
    after = (length - places) / margin if start + length < whole else np.ones_like(places)
    return np.minimum(before, after).clip(max=1) ** 2
