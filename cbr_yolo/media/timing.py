"""From a file's timestamps, whatever is wrong with them, to time since its first frame."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field

import numpy as np

# A pause is a gap in the recording when it is longer than both of these.
GAP_S = 1.0
GAP_FRAMES = 5


@dataclass
class Coverage:
    """How long a video runs, where it has no picture, and what was wrong with it."""

    length_s: float = 0.0
    gaps: list[tuple[float, float]] = field(default_factory=list)
    damage: str | None = None

    def durations(self, times_s: np.ndarray) -> np.ndarray:
        """The time that each sample stands for: until the next sample, a gap, or the end."""
        stops = np.sort(np.r_[times_s, [start for start, _ in self.gaps], self.length_s, np.inf])
        return np.minimum(stops[np.searchsorted(stops, times_s, "right")], self.length_s) - times_s


class FrameClock:
    """Times for frames in the order shown. `period_s` is the header's, until the stamps say better."""

    def __init__(self, period_s: float) -> None:
        self.period_s = period_s
        self.times_s = array("d")
        self._origin_s: float | None = None
        self._stamped = 0, 0.0  # the number and time of the last frame that had a stamp

    def advance(self, stamps_s: list[float | None]) -> list[float]:
        """The next frames' times. One with no stamp is placed evenly between those that have one."""
        first = len(self.times_s)
        for stamp_s in stamps_s:
            number = len(self.times_s)
            last_number, last_s = self._stamped
            time_s = last_s + (number - last_number) * self.period_s
            if stamp_s is not None:
                if self._origin_s is None or stamp_s - self._origin_s < last_s - GAP_S:
                    self._origin_s = stamp_s - time_s  # the start, or a clock that was reset or wrapped
                time_s = max(stamp_s - self._origin_s, last_s)
                step_s = (time_s - last_s) / max(1, number - last_number)
                if number - last_number > 1 and 0 < step_s < GAP_S:
                    self.period_s = step_s
                    for between in range(max(first, last_number + 1), number):
                        self.times_s[between] = last_s + (between - last_number) * step_s
                self._stamped = number, time_s
            self.times_s.append(time_s)
        times_s = np.frombuffer(self.times_s)[max(0, first - 1) :]
        np.maximum.accumulate(times_s, out=times_s)
        return self.times_s[first:].tolist()

    def coverage(self, declared_s: float | None) -> Coverage:
        """The length and the gaps of all the frames so far."""
        times_s = np.array(self.times_s)
        steps_s = np.diff(times_s)
        period_s = float(np.median(steps_s[steps_s > 0])) if steps_s.any() else self.period_s
        longest_s = max(GAP_S, GAP_FRAMES * period_s)
        gaps = [
            (self.times_s[i] + period_s, self.times_s[i + 1]) for i in np.flatnonzero(steps_s > longest_s)
        ]
        found = Coverage(self.times_s[-1] + period_s, gaps)
        if declared_s and declared_s - found.length_s > longest_s:
            found.damage = (
                f"truncated: it ends at {found.length_s:.1f} s of the {declared_s:.1f} s that it declares"
            )
        return found
