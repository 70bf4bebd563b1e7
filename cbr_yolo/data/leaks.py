"""Photos that are the same scene, and so must share a split."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

HASH_BITS, ALIKE_BITS = 256, 12
_BANDS = ALIKE_BITS + 1  # so two hashes that are alike have a whole band in common
_FRAME = re.compile(r"(?i)^(.+?)[-_. ]+(?:(?:mp4|avi|mov|mkv)[-_. ]*(?:frame)?|frame)[-_. ]*\d+")


def look_hash(image: np.ndarray) -> np.ndarray:
    """Bits that survive resizing, compression and a change of brightness."""
    gray = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (64, 64), interpolation=cv2.INTER_AREA)
    waves = cv2.dct(gray.astype(np.float32))[:16, :16].ravel()
    return waves > np.median(waves)


def named_source(photo: Path) -> tuple[str, str] | None:
    """What a file name says that it came from, and how that is known."""
    original, is_copy, _ = photo.stem.partition(".rf.")
    if video := _FRAME.match(original):
        return "frames of one video", video[1].lower()
    return ("Roboflow copies of one photo", original) if is_copy else None


def same_scenes(photos: Sequence[Path], hashes: np.ndarray) -> list[tuple[int, int, str]]:
    """Pairs that link every group of related photos, each with the reason. Time grows with the photos."""
    pairs, firsts = [], dict[object, int]()
    for index, photo in enumerate(photos):
        if (source := named_source(photo)) and firsts.setdefault(source, index) != index:
            pairs.append((firsts[source], index, source[0]))
    packed, linked = np.packbits(hashes, axis=1), set()
    for band in np.array_split(hashes, _BANDS, axis=1):
        leaders: dict[bytes, list[int]] = defaultdict(list)
        for index, key in enumerate(map(bytes, np.packbits(band, axis=1))):
            near = np.bitwise_count(packed[leaders[key]] ^ packed[index]).sum(1) <= ALIKE_BITS
            linked |= {(leaders[key][place], index) for place in np.flatnonzero(near).tolist()}
            leaders[key] += [index] * (not near.any())
    return pairs + [(a, b, "near-duplicates") for a, b in sorted(linked)]


def scene_groups(count: int, pairs: Sequence[tuple[int, int, str]]) -> np.ndarray:
    """A group number for each photo."""
    ends = np.array([pair[:2] for pair in pairs], int).reshape(-1, 2).T
    return connected_components(
        coo_array((np.ones(len(pairs)), tuple(ends)), (count, count)), directed=False
    )[1]
