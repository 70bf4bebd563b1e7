"""The crop around a tail box, the same in training and in use, and whether it is fit to score."""

from __future__ import annotations

import cv2
import numpy as np

from cbr_yolo.data.boxes import centers, covered, sizes
from cbr_yolo.media.photos import fit_to, shrink
from cbr_yolo.runtime.detector import pad_to_stride

CROP_PX = 320
CROP_BOXES = 2.8
"""A crop's side in tail boxes. The hooks are one box from its center, whichever way the cow faces."""
GRAY = (114,) * 3
LEAST_IN_FRAME = 0.66
LEAST_SHARPNESS = 0.19
SMALLEST_BOX_PX = 24

OK, CUT_OFF, BLURRED, TOO_SMALL = "ok", "cut off", "blurred", "too small"


def square_around(box: np.ndarray, boxes_wide: float) -> np.ndarray:
    """A square on the same center, so many times the box's longer side."""
    reach = boxes_wide * sizes(box).max() / 2
    return np.r_[centers(box) - reach, centers(box) + reach]


def crop_rump(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """`CROP_PX` square, and gray where it reaches past the frame."""
    square = square_around(box, CROP_BOXES)
    x1, y1, x2, y2 = square.round().astype(int).clip(0, np.tile(image.shape[1::-1], 2)).tolist()
    part, scale = image[y1:y2, x1:x2], CROP_PX / (square[2] - square[0])
    if scale < 0.7:
        part = shrink(part, scale)
    zoom = scale * np.divide((x2 - x1, y2 - y1), part.shape[1::-1])
    affine = np.c_[np.diag(zoom), (np.array([x1, y1]) - square[:2]) * scale + (zoom - 1) / 2]
    return cv2.warpAffine(part, affine, (CROP_PX, CROP_PX), flags=cv2.INTER_CUBIC, borderValue=GRAY)


def whole_photo(image: np.ndarray) -> np.ndarray:
    """A photo as its own crop: all of it, padded to a square."""
    return pad_to_stride(fit_to(image, CROP_PX), CROP_PX)


def share_in_frame(box: np.ndarray, size: tuple[int, ...]) -> float:
    """How much of the ground that her hooks and pins could be on is in a frame of (width, height)."""
    return float(covered(square_around(box, 2)[None], np.r_[0, 0, size][None])[0, 0])


def sharpness(crop: np.ndarray) -> float:
    """How much the strongest edges lose to a blur, in the worse direction: near 0 if already blurred.

    It does not depend on contrast, so a black cow on a dark floor is not taken for a blurred one.
    """
    gray = cv2.GaussianBlur(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 1)
    padding = cv2.dilate(cv2.inRange(crop, GRAY, GRAY), np.ones((15, 15), np.uint8)) > 0
    wanted = ~padding if padding.mean() < 0.8 else np.ones_like(padding)
    softer, losses = cv2.GaussianBlur(gray, (0, 0), 2.5), []
    for axis in (0, 1):
        before, after = (np.abs(np.gradient(one, axis=axis))[wanted] for one in (gray, softer))
        strong = before >= np.quantile(before[::7], 0.98)
        losses.append(1 - (after[strong].sum() + 1) / (before[strong].sum() + 1))
    return float(min(losses))


def view_status(crop: np.ndarray, box: np.ndarray | None, size: tuple[int, ...]) -> str:
    """`OK`, or why this view is not scored. A whole photo has no box."""
    if box is not None and sizes(box).max() < SMALLEST_BOX_PX:
        return TOO_SMALL
    if box is not None and share_in_frame(box, size) < LEAST_IN_FRAME:
        return CUT_OFF
    return OK if sharpness(crop) >= LEAST_SHARPNESS else BLURRED
