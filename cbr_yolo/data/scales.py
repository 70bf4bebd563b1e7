"""Body condition scales. Everything inside the package is on 1 to 5."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from cbr_yolo.errors import InputError


@dataclass(frozen=True)
class Scale:
    """Its scores run from 1 to `top`. One on 1 to 5 is `slope` times its own, plus `offset`."""

    name: str
    top: int
    slope: float
    offset: float

    def to_five(self, scores: Any) -> Any:
        """A number or an array of them."""
        return scores * self.slope + self.offset

    def from_five(self, scores: Any) -> Any:
        """The reverse of `to_five`."""
        return (scores - self.offset) / self.slope


FIVE, ICAR = Scale("1-5", 5, 1, 0), Scale("1-9", 9, 0.5, 0.5)


def scale_named(name: str) -> Scale:
    """`1-5`, or ICAR's `1-9`. Other countries' scales convert too roughly to be mixed with these."""
    scales = {"1-5": FIVE, "1-9": ICAR, "icar": ICAR}
    if name.lower() not in scales:
        raise InputError(f"--scale {name}", "expected 1-5, or 1-9 for ICAR's scale")
    return scales[name.lower()]
