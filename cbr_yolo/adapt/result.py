"""What `adapt` did, as the Python interface returns it and the command says it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cbr_yolo.adapt.clicks import Tally
from cbr_yolo.errors import InputError
from cbr_yolo.runs.inputs import SHEETS

LEAST_AGREEMENT = 0.9
ENOUGH_COWS = 12


@dataclass(frozen=True)
class Adaptation:
    """`before` and `after` are the starting and the taught model on `kept_aside` of the `marked` frames.

    `improved` says whether `out` holds the taught model. `agreement` is the fast model's with the accurate
    one, and is None if none was distilled.
    """

    out: Path
    marked: int
    kept_aside: int
    before: Tally | None
    after: Tally | None
    improved: bool
    agreement: float | None
    click_next: list[Path]
    skipped: list[InputError]
    own_behaviors: dict[str, int]

    @property
    def summary(self) -> str:
        """The outcome, for a person."""
        lines = [
            f"'{name}' is a new behavior, marked on {count} cow{'' if count == 1 else 's'}"
            + (", which is too few to rely on. If it is a slip, correct it." if count < ENOUGH_COWS else ".")
            for name, count in self.own_behaviors.items()
        ]
        if self.before and self.after:
            lines += [
                f"On {self.kept_aside} of your frames, each left out of the teaching in turn:",
                f"  before: {self.before} (overall {self.before.score:.0%})",
                f"  after:  {self.after} (overall {self.after.score:.0%})",
            ]
            if not self.improved:
                lines.append(
                    "That is no improvement, so the taught model was not kept. "
                    "Check that every cow in your frames is marked, or mark more frames."
                )
        elif self.marked:
            lines.append("One frame leaves none to test on, so it is unknown whether the teaching helped.")
        else:
            lines.append("No frames were marked, so the accurate model is unchanged.")
        if self.agreement is not None:
            use = "so video uses it" if self.agreement >= LEAST_AGREEMENT else "which is too little to use it"
            lines.append(f"The fast model agrees {self.agreement:.0%} with the accurate one, {use}.")
        if self.improved or (self.agreement or 0) >= LEAST_AGREEMENT:
            lines.append(f"Use the adapted model with --weights {self.out}")
        lines.append(f"{self.out / SHEETS} shows what the model sees.")
        if self.click_next:
            lines.append("To do better, click every cow in these frames, add them to your table of")
            lines.append("file,x,y,behavior, and run again with --labels:")
            lines += [f"  {frame.absolute()}" for frame in self.click_next]
        return "\n".join(lines)
