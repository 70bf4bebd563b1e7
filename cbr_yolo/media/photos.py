"""Read and write photos as RGB arrays."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from cbr_yolo.errors import InputError, reading

MOST_PIXELS = 120_000_000
# Pillow goes by a file's content, and hands PostScript to Ghostscript, whatever the file is named.
_FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "GIF"]

warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit applies


def check_size(subject: object, width: int, height: int) -> None:
    """Refuse a picture that would fill the memory."""
    if width * height > MOST_PIXELS:
        raise InputError(
            subject, f"{width} x {height} is over the limit of {MOST_PIXELS // 10**6} megapixels"
        )


@contextmanager
def open_photo(path: Path) -> Iterator[Image.Image]:
    """Open a photo without decoding it. Whatever goes wrong with it becomes an `InputError`."""
    formats = _FORMATS
    if path.suffix.lower() in (".heic", ".heif"):
        import pi_heif

        pi_heif.register_heif_opener()
        formats = ["HEIF", *formats]
    with (
        reading(path, Image.DecompressionBombError, SyntaxError, EOFError),
        path.open("rb") as file,  # given a name, Pillow scrambles an uncompressed TIFF that EXIF turns
        Image.open(file, formats=formats) as photo,
    ):
        check_size(path, *photo.size)
        yield photo


def read_photo(path: Path, mode: str = "RGB") -> np.ndarray:
    """Return a photo upright, as 8-bit RGB or in another of Pillow's modes."""
    with open_photo(path) as photo:
        return _pixels(photo, mode)


def read_reduced(path: Path, side_px: int) -> tuple[np.ndarray, tuple[int, int]]:
    """Return a photo no larger than `side_px`, and its full upright width and height.

    A large JPEG is decoded straight to a fraction of its size, which is several times quicker.
    """
    with open_photo(path) as photo:
        width, height = photo.size
        photo.draft(None, (-(-width * side_px // max(photo.size)), -(-height * side_px // max(photo.size))))
        stored_shape, image = photo.size[::-1], _pixels(photo, "RGB")
    size = (width, height) if image.shape[:2] == stored_shape else (height, width)
    return fit_to(image, min(side_px, max(size))), size


def _pixels(photo: Image.Image, mode: str) -> np.ndarray:
    upright = ImageOps.exif_transpose(photo)
    if upright.mode.startswith("I;16"):  # Pillow would clip these to white
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    if mode == "RGB" and upright.has_transparency_data:  # what is under a clear pixel is arbitrary
        upright = Image.alpha_composite(Image.new("RGBA", upright.size, (114,) * 3), upright.convert("RGBA"))
    return np.asarray(upright if upright.mode == mode else upright.convert(mode))


def write_photo(path: Path, image: np.ndarray) -> None:
    """Save an RGB or RGBA array in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, quality=92)


def shrink(image: np.ndarray, scale: float) -> np.ndarray:
    """Resize by `scale`, averaging pixels so that fine detail does not alias. It can enlarge too."""
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def fit_to(image: np.ndarray, side_px: int) -> np.ndarray:
    """Resize so that the longer side is `side_px`."""
    return image if max(image.shape[:2]) == side_px else shrink(image, side_px / max(image.shape[:2]))


def to_jpeg(image: np.ndarray, quality: int = 80) -> bytes:
    """Encode RGB, by default at a quality that suits a report."""
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return file.getvalue()


def from_jpeg(encoded: bytes) -> np.ndarray:
    """The reverse of `to_jpeg`."""
    return np.array(Image.open(io.BytesIO(encoded)))
