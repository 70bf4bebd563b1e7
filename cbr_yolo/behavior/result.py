"""What a `behavior` run found, as the Python interface returns it and the report shows it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cbr_yolo.behavior.budget import Budget
from cbr_yolo.behavior.timeline import Timeline
from cbr_yolo.behavior.trust import Sign
from cbr_yolo.errors import InputError


@dataclass(frozen=True)
class Section:
    """One video, or all the photos together."""

    name: str
    timelines: list[Timeline]
    budget: Budget
    signs: list[Sign]

    @property
    def beyond_model(self) -> bool:
        """Whether the evidence says that these figures should not be relied on."""
        return not all(sign.fine for sign in self.signs)


@dataclass(frozen=True)
class BehaviorRun:
    """`budget` pools the videos, or the photos if there is no video. `notes` are for the user to read."""

    report: Path
    budget: Budget
    sections: list[Section]
    notes: list[str]
    skipped: list[InputError]

    @property
    def beyond_model(self) -> bool:
        """Whether `budget` takes in a camera that failed the check, and so should not be relied on."""
        videos = [section for section in self.sections if section.timelines[0].is_video]
        return any(section.beyond_model for section in videos or self.sections)
