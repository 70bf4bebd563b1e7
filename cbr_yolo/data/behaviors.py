"""The four behaviors, and the names that other people's datasets give them."""

from __future__ import annotations

import re

BEHAVIORS = ("standing", "walking", "eating", "lying")
STANDING, WALKING, EATING, LYING = BEHAVIORS

_SPELLINGS = {
    STANDING: {"standing", "stand", "stands", "standing up"},
    WALKING: {"walking", "walk", "walks"},
    EATING: {"eating", "eat", "eats", "feeding", "feed", "grazing", "graze", "foraging"},
    LYING: {"lying", "lie", "lies", "lying down", "lie down", "laying", "laying down", "lyingdown"},
}


def behavior_name(class_name: str) -> str:
    """Map `Lying down` or `cow_feeding` to our spelling. Other names come back as they are."""
    words = [word for word in re.split(r"[\W_]+", class_name.lower()) if word not in {"", "cow", "cattle"}]
    return next((name for name, spellings in _SPELLINGS.items() if " ".join(words) in spellings), class_name)
