"""Read a depth frame in millimeters, from 16-bit PNG or TIFF, NumPy or CSV."""

from __future__ import annotations

import io
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from cbr_yolo.errors import InputError, reading
from cbr_yolo.media.clock import stamp_in
from cbr_yolo.media.photos import open_photo

DEPTH_SUFFIXES = frozenset({".png", ".tif", ".tiff", ".npy", ".csv"})
MOST_BYTES, MOST_PIXELS = 100_000_000, 10_000_000
_DEPTH_MODES = ("I", "F")  # Pillow's names for 16 and 32 bits begin with these


def is_depth(path: Path) -> bool:
    """Whether the file holds distances, and not a picture."""
    if path.suffix.lower() in (".npy", ".csv"):
        return True
    with open_photo(path) as photo:
        return photo.mode.startswith(_DEPTH_MODES)


def read_depth(path: Path) -> np.ndarray:
    """0 is no reading. Meters and millimeters are told apart by their size, and other units are refused."""
    with reading(path, EOFError, what="not a depth frame"):
        if path.stat().st_size > MOST_BYTES:
            raise InputError(path, f"a depth frame may be at most {MOST_BYTES // 10**6} MB")
        values = _values(path).squeeze()
        if (
            values.ndim != 2
            or min(values.shape) < 100
            or values.size > MOST_PIXELS
            or values.dtype.kind not in "uif"
        ):
            raise InputError(
                path, f"not a depth frame: expected rows and columns of distances, not {values.shape}"
            )
        depth = np.nan_to_num(values.astype(np.float32), posinf=0).clip(0)
    readings = depth[::5, ::5][(depth[::5, ::5] > 0) & (depth[::5, ::5] != 65535)]
    typical = float(np.median(readings)) if len(readings) else 1000.0
    in_meters = 0.4 < typical < 8 and values.dtype.kind == "f" and readings.max() > 1.01
    if values.dtype.itemsize == 1 or not (in_meters or 400 < typical < 8000):
        raise InputError(path, f"its values, around {typical:g}, are not distances in millimeters or meters")
    return depth * 1000 if in_meters else np.where(depth == 65535, 0, depth)


def _values(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    if path.suffix.lower() == ".csv":
        text = path.read_text(encoding="utf-8-sig").strip()
        separator = next((mark for mark in ";\t," if mark in text[:200]), " ")
        text = text if separator == "," else text.replace(",", ".")
        lines = [row for line in text.splitlines() if (row := line.rstrip(separator + " "))] or ["0"]
        return np.loadtxt(io.StringIO("\n".join(lines)), np.float32, None, separator, quotechar='"', ndmin=2)
    with open_photo(path) as photo:
        if not photo.mode.startswith(_DEPTH_MODES):
            raise InputError(
                path, "is an 8-bit or color picture, which has lost the distances: save 16-bit depth"
            )
        return np.asarray(photo)


def frame_time(path: Path) -> datetime | None:
    """From a name such as `20260301_063000_250.png`, or one with milliseconds since 1970."""
    if stamp := stamp_in(path.stem):
        fraction = re.search(rf"{stamp:%M}[-_.:]?{stamp:%S}[-_.](\d{{3}}|\d{{6}})(?!\d)", path.stem)
        return stamp + timedelta(seconds=float(f"0.{fraction[1]}") if fraction else 0)
    since = re.search(r"(?<![\d.])[12]\d{12}(?!\d)", path.stem)
    return datetime.fromtimestamp(int(since[0]) / 1000, UTC) if since else None
