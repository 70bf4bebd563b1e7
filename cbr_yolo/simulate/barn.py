"""Draw the things that a barn camera sees besides cows: floors, walls, rails and shadows."""

from __future__ import annotations

import cv2
import numpy as np

_FLOORS = [
    (120, 118, 114),
    (70, 66, 60),
    (95, 80, 55),
    (175, 165, 150),
    (170, 145, 90),
    (45, 44, 46),
    (90, 110, 60),
]


def clouds(size: tuple[int, int], cells: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise with a deviation near 1, `cells` blobs across an image of (width, height)."""
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), size, interpolation=cv2.INTER_CUBIC)


def draw_floor(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Concrete, slats, sand or straw, with stains."""
    shade = 1 + sum(clouds(size, cells, rng) * rng.uniform(0, 0.11) for cells in (4, 14, 60, 240))
    if rng.random() < 0.5:  # wet patches and dung
        stain = clouds(size, int(rng.integers(4, 14)), rng) + 0.3 * clouds(size, 50, rng)
        shade *= 1 - rng.uniform(0.15, 0.6) * ((stain - rng.uniform(0.4, 1.4)) * rng.uniform(1, 5)).clip(0, 1)
    if rng.random() < 0.3:  # hoof prints in bedding, lit from one side
        relief = clouds(size, int(rng.integers(15, 50)), rng) + 0.3 * clouds(size, 90, rng)
        shade += rng.uniform(0.1, 0.35) * (relief - np.roll(relief, 3, int(rng.integers(2))))
    color = np.array(_FLOORS[rng.integers(len(_FLOORS))]) * rng.uniform(0.7, 1.3) * rng.uniform(0.93, 1.07, 3)
    floor = cv2.merge([cv2.convertScaleAbs(shade, alpha=float(channel)) for channel in color])
    if rng.random() < 0.3:  # straw
        starts = rng.random((900, 1, 2)) * size
        straws = np.concatenate([starts, starts + rng.normal(0, 7, starts.shape)], 1).astype(np.int32)
        cv2.polylines(floor, straws, False, (color * rng.uniform(0.6, 1.5)).tolist())
    if rng.random() < 0.5:  # slats or grooves
        corners = _panel(size, rng, rng.uniform(0.4, 1.5))
        cv2.polylines(
            floor,
            _bars(corners, int(rng.integers(10, 50))),
            False,
            (color * 0.45).tolist(),
            int(rng.integers(1, 4)),
        )
    return floor


def draw_wall(image: np.ndarray, texture: np.ndarray, rng: np.random.Generator, largest: float = 0.7) -> None:
    """Lay a texture over a skewed panel, as a wall, a post, a trough or a window."""
    size = image.shape[1::-1]
    height, width = texture.shape[:2]
    source = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    warp = cv2.getPerspectiveTransform(source, _panel(size, rng, rng.uniform(0.1, largest)))
    cv2.warpPerspective(texture, warp, size, image, borderMode=cv2.BORDER_TRANSPARENT)


def draw_rails(image: np.ndarray, rng: np.random.Generator) -> None:
    """Draw a gate, a feed barrier or stall dividers over whatever is there."""
    corners = _panel(image.shape[1::-1], rng, rng.uniform(0.3, 1.2))
    rails = np.concatenate([_bars(corners, int(rng.integers(2, 10))), _bars(np.roll(corners, 1, 0), 2)])
    _draw_pipes(image, rails, rng.uniform(40, 230) * rng.uniform(0.85, 1.1, 3), int(rng.integers(2, 8)))


def draw_divider(
    image: np.ndarray,
    at: tuple[float, float],
    length_px: float,
    angle_deg: float,
    color: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Draw the loop of pipe that bounds a stall, beside and partly over the cow whose middle is `at`."""
    loop = np.array([(-0.6, -0.14), (0.3, -0.12), (0.42, -0.06), (0.43, 0.04), (0.3, 0.1), (-0.6, 0.14)])
    loop = loop * (rng.choice([-1, 1]), 1) + (0, rng.uniform(0, 0.2))
    turn = cv2.getRotationMatrix2D((0, 0), angle_deg + rng.normal(0, 6), length_px)[:, :2]
    _draw_pipes(image, (loop @ turn.T + at)[None].astype(np.int32), color, max(1, round(length_px / 32)))


def draw_fitting(image: np.ndarray, rng: np.random.Generator) -> None:
    """Draw a few short pipes that meet at a clamp, as a post, a drinker or a fan's bracket has."""
    at, thickness = rng.random(2) * image.shape[1::-1], int(rng.integers(2, 10))
    ends = at + rng.normal(0, thickness * rng.uniform(1.5, 8), (rng.integers(2, 5), 2))
    clamp = at + rng.normal(0, thickness, (3, 2, 2))
    for pipes in (np.stack([np.broadcast_to(at, ends.shape), ends], 1), clamp):
        _draw_pipes(image, pipes.astype(np.int32), rng.uniform(15, 220) * rng.uniform(0.8, 1.1, 3), thickness)


def _draw_pipes(image: np.ndarray, rails: np.ndarray, color: np.ndarray, thickness: int) -> None:
    cv2.polylines(image, rails, False, (color * 0.6).tolist(), thickness, cv2.LINE_AA)
    cv2.polylines(image, rails - 1, False, color.tolist(), max(1, thickness // 2), cv2.LINE_AA)


def _panel(size: tuple[int, ...], rng: np.random.Generator, scale: float) -> np.ndarray:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * rng.uniform(0.15, 0.7, 2)
    corners *= rng.uniform(0.75, 1.25, (4, 2))
    angle = rng.normal(0, 0.35) + rng.integers(2) * np.pi / 2
    corners = corners @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return (corners * scale * max(size) + rng.random(2) * size).astype(np.float32)


def _bars(corners: np.ndarray, count: int) -> np.ndarray:
    return np.linspace(corners[[0, 3]], corners[[1, 2]], count).astype(np.int32)


def paste(
    image: np.ndarray, sprite: np.ndarray, corner: tuple[int, int], shadow: tuple[int, int] | None = None
) -> tuple[tuple[slice, slice], np.ndarray]:
    """Blend an RGBA sprite in with its top left at `corner`, over a soft shadow at that offset.

    Returns the window of the image that it touched, and the sprite's opacity there.
    """
    if shadow is not None:
        margin = 2 + max(sprite.shape) // 14
        soft = cv2.blur(np.pad(sprite[..., 3], margin), (margin, margin)) // 2
        place = (corner[0] + shadow[0] - margin, corner[1] + shadow[1] - margin)
        paste(image, cv2.merge([np.zeros_like(soft)] * 3 + [soft]), place)
    (x, y), (height, width) = corner, image.shape[:2]
    x1, x2 = (min(max(v, 0), width) for v in (x, x + sprite.shape[1]))
    y1, y2 = (min(max(v, 0), height) for v in (y, y + sprite.shape[0]))
    window = slice(y1, y2), slice(x1, x2)
    if x1 == x2 or y1 == y2:
        return window, np.zeros((y2 - y1, x2 - x1), np.float32)
    part = sprite[y1 - y : y2 - y, x1 - x : x2 - x]
    opacity = part[..., 3] * np.float32(1 / 255)
    image[window] = cv2.blendLinear(
        cv2.cvtColor(part, cv2.COLOR_RGBA2RGB), image[window], opacity, 1 - opacity
    )
    return window, opacity
