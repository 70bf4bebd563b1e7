"""The four behaviors, and the names that other people's datasets give them."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

BEHAVIORS = ("standing", "walking", "eating", "lying")
STANDING, WALKING, EATING, LYING = BEHAVIORS

_SPELLINGS = {
    STANDING: {"standing", "stand", "stands", "standing up"},
    WALKING: {"walking", "walk", "walks"},
    EATING: {"eating", "eat", "eats", "feeding", "feed", "grazing", "graze", "foraging"},
    LYING: {"lying", "lie", "lies", "lying down", "lie down", "laying", "laying down", "lyingdown", "lieing"},
}


def behavior_name(class_name: str) -> str:
    """Map `Lying down` or `cow_feeding` to our spelling. Other names come back as they are."""
    words = " ".join(_words(class_name))
    return next((name for name, spellings in _SPELLINGS.items() if words in spellings), class_name)


def is_lying(class_name: str) -> bool:
    """Whether a class is lying, or a kind of it such as `lying ruminating`."""
    words = set(_words(class_name))
    return bool(words & _SPELLINGS[LYING]) and not words & {"not", "non", "no"}


def is_kind_of_lying(class_name: str) -> bool:
    """Such a class is counted under `lying` too, so a sum over the classes leaves it out."""
    return is_lying(class_name) and class_name != LYING


def counted_classes(model_classes: Sequence[str]) -> list[str]:
    """Each name once, and `lying` wherever there is a kind of it."""
    classes = list(dict.fromkeys(model_classes))
    return [*classes, LYING] if any(map(is_lying, classes)) and LYING not in classes else classes


def starting_classes(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """For each of a model's new classes, the old one that it starts from: itself, lying or standing."""
    return [old.index(name if name in old else LYING if is_lying(name) else STANDING) for name in new]


def looks_lying(scores: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """For each row of scores, whether the lying classes outweigh all the others."""
    return 2 * scores[:, [is_lying(name) for name in classes]].sum(1) > scores.sum(1)


def _words(class_name: str) -> list[str]:
    return [word for word in re.split(r"[\W_]+", class_name.lower()) if word not in {"", "cow", "cattle"}]
