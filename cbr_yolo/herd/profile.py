"""The ranges that a farm wants its cows in."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cbr_yolo.errors import InputError, reading
from cbr_yolo.paths import CFG
from cbr_yolo.settings import read_yaml


@dataclass(frozen=True)
class Profile:
    """`cfg/herd.yaml` explains each."""

    too_thin: float
    too_fat: float
    most_loss: float
    loss_days: float
    band: list[list[float]]
    unseen_days: float
    unscored_days: float
    forget_days: float
    least_lying_hours: float
    most_lying_drop: float


def read_profile(path: str | Path | None = None) -> Profile:
    """The usual ranges, with a user's own over them."""
    usual, own = read_yaml(CFG / "herd.yaml"), read_yaml(Path(path)) if path else {}
    if unknown := own.keys() - usual.keys():
        raise InputError(path, f"'{unknown.pop()}' is not one of: {', '.join(usual)}")
    values = usual | own
    with reading(path, TypeError, what="expected numbers, as in cfg/herd.yaml"):
        band = sorted([float(day), float(low), float(high)] for day, low, high in values.pop("band"))
        profile = Profile(band=band, **{name: float(value) for name, value in values.items()})
        if not 1 <= profile.too_thin < profile.too_fat <= 5 or not all(
            0 < float(value) < 1000 for value in values.values()
        ):
            raise ValueError("all above zero, with too_thin below too_fat on the scale of 1 to 5")
    return profile
