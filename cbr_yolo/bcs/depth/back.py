"""Find the one cow in a depth frame, and lay her back on a grid that runs along her spine."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from cbr_yolo.bcs.depth.cloud import find_floor, on_smooth_surface, to_points
from cbr_yolo.errors import Unscorable
from cbr_yolo.media.intrinsics import Intrinsics

CELL_MM = 5
ROWS, COLUMNS = 320, 181
BEHIND_MM = 100
"""Row 0 is this far behind the pins. The middle column is the spine."""

LOWEST_MM, HIGHEST_MM = 700, 1800
SHORTEST_MM, NARROWEST_HOOKS_MM = 600, 420
_COARSE_MM, _REACH_MM = 20, 2400


@dataclass(frozen=True)
class Back:
    """`height_mm` is ROWS x COLUMNS above the floor, NaN off the cow. Rows run toward her head.

    `pins_mm` and `heading` place her on the floor, where x is the frame's right and y its top.
    `tilt_deg` is how far the camera is from looking straight down.
    """

    height_mm: np.ndarray
    length_mm: float
    pins_mm: np.ndarray
    heading: np.ndarray
    tilt_deg: float


def find_back(depth_mm: np.ndarray, camera: Intrinsics, background_mm: np.ndarray | None = None) -> Back:
    """Raise `Unscorable` unless one cow shows her whole rump.

    `background_mm` is the empty scene from a fixed camera: it gives the floor, and hides the rails.
    """
    points = to_points(depth_mm, camera)
    empty = points if background_mm is None else to_points(background_mm, camera)
    to_floor = find_floor(empty)
    if to_floor is None:
        raise Unscorable("no floor in view" if (points[..., 2] > 0).mean() > 0.3 else "holes")
    placed = cv2.transform(points, to_floor)
    wanted = on_smooth_surface(points) & (placed[..., 2] > LOWEST_MM) & (placed[..., 2] < HIGHEST_MM)
    wanted &= (np.abs(placed[..., 0]) < _REACH_MM - 1) & (np.abs(placed[..., 1]) < _REACH_MM - 1)
    if background_mm is not None:
        wanted &= (empty[..., 2] == 0) | (empty[..., 2] - points[..., 2] > 60)
    rim = np.ones(wanted.shape, bool)
    rim[4:-4, 4:-4] = False
    pixels = np.flatnonzero(wanted)
    cloud, on_rim = placed.reshape(-1, 3).take(pixels, 0), rim.ravel()[pixels]

    side = 2 * _REACH_MM // _COARSE_MM
    column, row = (((cloud[:, axis] + _REACH_MM) / _COARSE_MM).astype(np.int32) for axis in (0, 1))
    cells = row * side + column
    top = _highest(cells, cloud[:, 2], (side, side))
    enclosed = ndimage.binary_fill_holes(top > 0) & (top == 0)  # a hole must not part her in two
    top[enclosed] = cv2.dilate(top, np.ones((13, 13), np.uint8))[enclosed]
    cut = np.zeros(top.shape, bool)
    cut.flat[cells[on_rim]] = True
    ridge = _choose_cow(top, cut)
    pins, heading = _orient(top, ridge, cut, float(to_floor[2, 3] - top[ridge].mean()))

    hers = np.flatnonzero(_with_flanks(top, ridge).ravel()[cells])
    cloud, on_rim = cloud.take(hers, 0), on_rim[hers]
    height = _grid(cloud, pins, heading)
    pins, heading = _straighten(height, pins, heading)
    height = _grid(cloud, pins, heading)
    length_mm = _check_whole(height, _along_across(cloud[on_rim], pins, heading), cloud[on_rim, 2])
    return Back(height, length_mm, pins, heading, float(np.degrees(np.arccos(-to_floor[2, 2]))))


def _highest(cells: np.ndarray, heights: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    top = np.zeros(shape[0] * shape[1], np.float32)
    np.maximum.at(top, cells, np.ascontiguousarray(heights))
    return top.reshape(shape)


def _disk(width_mm: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(width_mm / _COARSE_MM) | 1,) * 2)


def _choose_cow(top: np.ndarray, cut: np.ndarray) -> np.ndarray:
    """The upper back of the cow. Rails are too thin, and a valley parts her from her neighbors."""
    solid = cv2.morphologyEx(cv2.morphologyEx(top, cv2.MORPH_CLOSE, _disk(60)), cv2.MORPH_OPEN, _disk(140))
    upper = (solid > LOWEST_MM + 150) & (solid > cv2.dilate(solid, np.ones((31, 31), np.uint8)) - 150)
    upper = cv2.morphologyEx(upper.astype(np.uint8), cv2.MORPH_OPEN, _disk(180))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(upper, connectivity=4)
    area_m2 = stats[:, cv2.CC_STAT_AREA] * (_COARSE_MM / 1000) ** 2
    area_m2[0] = 0
    if area_m2.max() < 0.1:
        raise Unscorable("no cow")
    # A neighbor lies along the frame's edge, where the cow in question at most crosses it.
    edge_m = np.bincount(labels[cv2.dilate(cut.astype(np.uint8), None) > 0], minlength=count) / 150
    claim = area_m2 / (1 + 3 * edge_m**2)
    second, first = np.argsort(claim)[-2:]
    if claim[second] > max(0.25, 0.7 * claim[first]):
        raise Unscorable("two cows")
    return labels == first


def _with_flanks(top: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Grow the upper back outward, only ever downhill, so that it climbs no rail or neighbor."""
    hers = ridge.copy()
    for _ in range(10):
        beside = cv2.dilate(top * hers, None)
        hers |= (beside > 0) & (top < beside + 10)
    return hers


def _orient(
    top: np.ndarray, ridge: np.ndarray, cut: np.ndarray, below_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Roughly where her pins are and which way she faces. A back slopes across, not along."""
    inner = cv2.erode(ridge.astype(np.uint8), _disk(100)) > 0
    smooth = cv2.GaussianBlur(cv2.morphologyEx(top, cv2.MORPH_CLOSE, _disk(60)), (0, 0), 1)
    slopes = np.stack([slope[inner] for slope in np.gradient(smooth)[::-1]], 1)
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True) + 3
    places = (np.argwhere(ridge)[:, ::-1] + 0.5) * _COARSE_MM - _REACH_MM
    spread, steepness = np.cov(places.T), slopes.T @ slopes
    axis = np.linalg.eigh(spread / np.trace(spread) - steepness / max(np.trace(steepness), 1e-6))[1][:, 1]

    is_cut = (cv2.dilate(cut.astype(np.uint8), _disk(100)) > 0)[ridge]
    bulky = (
        np.argwhere(cv2.morphologyEx(top, cv2.MORPH_OPEN, _disk(100)))[:, ::-1] + 0.5
    ) * _COARSE_MM - _REACH_MM
    ends = []
    for heading in (axis, -axis):
        from_end = places @ heading - (places @ heading).min()
        pins = places[from_end < 600].mean(0) - heading * from_end[from_end < 600].mean()
        # The rump is blunt and the withers taper. An end that the frame cuts only looks blunt, and so
        # does one that is seen edge on, far from the camera, where her back drops out of sight.
        bluntness = (from_end < 450).sum()
        trust = 0.1 if is_cut[from_end < 120].mean() > 0.3 else 1
        trust /= 1 + (np.linalg.norm(pins) / max(below_mm, 300)) ** 2
        ends.append((bluntness * trust, bluntness, pins, heading))
    (_, other_bluntness, *_), (_, bluntness, pins, heading) = sorted(ends, key=lambda end: end[0])
    along, across = _along_across(bulky, pins, heading)
    beyond_m2 = ((along < -120) & (along > -500) & (np.abs(across) < 220)).sum() * (_COARSE_MM / 1000) ** 2
    hooks_mm = (np.abs((places - pins) @ heading - 450) < 100).sum() * _COARSE_MM**2 / 200
    if other_bluntness > 1.15 * bluntness and (beyond_m2 > 0.03 or hooks_mm < NARROWEST_HOOKS_MM):
        # This end has a neck, or no hooks, and her rump is out of view.
        raise Unscorable("half a cow")
    return pins, heading


def _along_across(cloud: np.ndarray, pins: np.ndarray, heading: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (x, y), (cos, sin) = (cloud[:, axis] - float(pins[axis]) for axis in (0, 1)), heading.tolist()
    return x * cos + y * sin, y * cos - x * sin


def _grid(cloud: np.ndarray, pins: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """The upper surface, averaged over about a centimeter."""
    along, across = _along_across(cloud, pins, heading)
    row, column = np.rint((along + BEHIND_MM) / CELL_MM), np.rint(across / CELL_MM) + COLUMNS // 2
    inside = (row >= 0) & (row < ROWS) & (column >= 0) & (column < COLUMNS)
    cells, heights = (row * COLUMNS + column)[inside].astype(np.int32), cloud[inside, 2]
    upper = heights > cv2.dilate(_highest(cells, heights, (ROWS, COLUMNS)), None).ravel()[cells] - 60
    count, total = (
        np.bincount(cells[upper], weights, ROWS * COLUMNS).reshape(ROWS, COLUMNS).astype(np.float32)
        for weights in (None, heights[upper])
    )
    seen = cv2.morphologyEx((count > 0).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0
    total, count = (cv2.GaussianBlur(part, (9, 9), 1.1) for part in (total, count))
    return np.where(seen & (count > 1e-4), total / count.clip(1e-4), np.float32(np.nan))


def _straighten(height: np.ndarray, pins: np.ndarray, heading: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move the axis onto the middle of the rump and loin, and its origin to the pins."""
    filled = np.nan_to_num(height)
    level = np.percentile(filled[20:140].max(1), 80)
    wide = np.flatnonzero((filled > level - 220).sum(1) * CELL_MM > 170)
    if len(wide) < 60:
        raise Unscorable("half a cow")
    rows = wide[(wide > wide[0] + 10) & (wide < wide[0] + 150)]
    mass = (filled[rows] - (filled[rows].max(1, keepdims=True) - 130)).clip(0, 70)
    middles = (mass @ np.arange(COLUMNS) / mass.sum(1) - COLUMNS // 2) * CELL_MM
    along, weights = (rows - wide[0]) * CELL_MM, np.ones(len(rows))
    for _ in range(3):
        slope, offset = np.polyfit(along, middles, 1, w=weights)
        weights = 1 / np.hypot(middles - slope * along - offset, 8)
    left = np.array([-heading[1], heading[0]])
    pins = pins + heading * (wide[0] * CELL_MM - BEHIND_MM) + left * offset
    return pins, (heading + slope * left) / np.hypot(1, slope)


def _check_whole(height: np.ndarray, rim: tuple[np.ndarray, np.ndarray], rim_heights: np.ndarray) -> float:
    """Return how much of her length is in view."""
    first = BEHIND_MM // CELL_MM
    rump = height[first + 20 : first + SHORTEST_MM // CELL_MM]
    level = np.nan_to_num(rump).max(1).mean()
    along, across = rim
    if (
        (along > 50) & (along < SHORTEST_MM - 100) & (np.abs(across) < 230) & (rim_heights > level - 150)
    ).sum() > 30:
        raise Unscorable("half a cow")
    spine_seen = np.flatnonzero(np.isfinite(height[:, COLUMNS // 2 - 8 : COLUMNS // 2 + 9]).any(1))
    length_mm = float(spine_seen.max(initial=0) - first) * CELL_MM
    if length_mm < SHORTEST_MM:
        raise Unscorable("half a cow")
    if np.isnan(rump[:, COLUMNS // 2 - 26 : COLUMNS // 2 + 27]).mean() > 0.15:
        raise Unscorable("holes")
    return length_mm
