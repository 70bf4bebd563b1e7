"""How long jobs tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, float, float | None], None]
"""Called with a stage's name, the amount done, and the total if it is known."""


def silent(stage: str, done: float, total: float | None) -> None:
    """The default `Progress`, which shows nothing."""
