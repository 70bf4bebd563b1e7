"""Polygons that mark the pen and the feed barrier."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from cbr_yolo.data.boxes import centers, share_inside
from cbr_yolo.errors import InputError, reading
from cbr_yolo.settings import read_yaml

AT_FEED = 0.03
"""The share of a cow's box that must lie in the feed zone: about her muzzle."""
_GRID = 512


@dataclass(frozen=True)
class Zones:
    """Each zone's polygons, in pixels of the footage or, if no number exceeds 1, in fractions."""

    file: str = ""
    polygons: dict[str, list[list[list[float]]]] = field(default_factory=dict)
    _masks: dict[tuple[str, tuple[int, int]], np.ndarray] = field(
        default_factory=dict, compare=False, repr=False
    )

    def outlines(self, name: str, size: tuple[int, int]) -> list[np.ndarray]:
        """A zone's polygons as fractions of a frame of (width, height), which they must fit in."""
        outlines = []
        for polygon in map(np.array, self.polygons.get(name, [])):
            fractions = polygon if polygon.max() <= 1 else polygon / size
            if fractions.min() < 0 or fractions.max() > 1:
                x, y = polygon[np.abs(fractions - 0.5).max(1).argmax()]
                raise InputError(
                    self.file,
                    f"zone '{name}' has the point ({x:g}, {y:g}), outside the {size[0]}x{size[1]} frame",
                )
            outlines.append(fractions)
        return outlines

    def check(self, size: tuple[int, int]) -> None:
        """Refuse zones that do not fit a frame of this size."""
        for name in self.polygons:
            self.outlines(name, size)

    def _mask(self, name: str, size: tuple[int, int]) -> np.ndarray:
        if (name, size) not in self._masks:
            self._masks[name, size] = mask = np.zeros((_GRID, _GRID), np.uint8)
            for outline in self.outlines(name, size):
                cv2.fillPoly(mask, [(outline * (_GRID - 1)).round().astype(np.int32)], 1)
        return self._masks[name, size]

    def in_pen(self, boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Whether each box's center is in the pen. With no pen zone, all are."""
        if "pen" not in self.polygons:
            return np.ones(len(boxes), bool)
        x, y = (centers(boxes) / size * _GRID).astype(int).clip(0, _GRID - 1).T
        return self._mask("pen", size)[y, x] > 0

    def at_feed(self, boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray | None:
        """Whether each box reaches into the feed zone, or None if there is no such zone."""
        if "feed" not in self.polygons:
            return None
        return share_inside(boxes / np.tile(size, 2) * _GRID, self._mask("feed", size)) > AT_FEED


def read_zones(path: Path) -> Zones:
    """Read YAML or JSON in which `pen` and `feed` each hold a polygon or a list of polygons."""
    content = read_yaml(path)
    if not content:
        raise InputError(path, "expected `pen:` or `feed:`, each with a list of [x, y] points")
    polygons: dict[str, list[list[list[float]]]] = {}
    for name, value in content.items():
        if name not in ("pen", "feed"):
            raise InputError(path, f"unknown zone '{name}': the zones are `pen` and `feed`")
        with reading(path, TypeError, LookupError, what=f"zone '{name}' is not a list of [x, y] points"):
            listed = value if isinstance(value[0][0], list) else [value]
            polygons[name] = [[[float(x), float(y)] for x, y in polygon] for polygon in listed]
        for points in map(np.array, polygons[name]):
            if (
                len(points) < 3
                or not np.isfinite(points).all()
                or not cv2.contourArea(points.astype(np.float32))
            ):
                raise InputError(path, f"zone '{name}' needs three or more points that enclose an area")
    return Zones(str(path), polygons)
