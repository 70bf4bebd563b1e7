"""What is done with one live camera's frames: count behaviors, or find passes."""

from __future__ import annotations

import dataclasses
import math
import sqlite3
from abc import ABC, abstractmethod
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from cbr_yolo.bcs.findings import PASS_COLUMNS, PASSES, pass_row
from cbr_yolo.bcs.models import ColorModels, scorer_facts
from cbr_yolo.bcs.passes import LOST_S, Pass, PassFinder
from cbr_yolo.behavior.archive import Piece, Recording
from cbr_yolo.behavior.check import CHECK_EVERY_S, CHECK_PX, Comparison
from cbr_yolo.behavior.job import Models
from cbr_yolo.behavior.observation import Observation, in_pixels
from cbr_yolo.behavior.run import behavior_classes
from cbr_yolo.behavior.tables import GAP_COLUMNS, GAPS, SAMPLES, gap_row, sample_columns, sample_rows
from cbr_yolo.behavior.timeline import build_timeline
from cbr_yolo.behavior.trust import click_signs, compare_checked, head_count_signs, second_look_signs, verdict
from cbr_yolo.behavior.zones import Zones, read_zones
from cbr_yolo.data.behaviors import counted_classes
from cbr_yolo.data.detections import Detections
from cbr_yolo.herd.runs import Sighting, store_hours, store_passes
from cbr_yolo.media.clock import clock_text
from cbr_yolo.media.shots import Shot
from cbr_yolo.media.timing import GAP_S, Coverage
from cbr_yolo.metrics.hours import Periods, add_hours
from cbr_yolo.monitor.cameras import Camera
from cbr_yolo.runs.files import append_csv
from cbr_yolo.runtime.frames import plan_frames
from cbr_yolo.runtime.still import WhenChanged

SETTLE_S, CONTEXT_S = 5.0, 15.0
"""A sample is written once this much has followed it, and is labelled with this much before it."""
REMEMBERED_S = 86400
"""So that one poor night does not decide whether a camera is trusted."""


class Watcher(ABC):
    """Keeps account of the gaps. Times in its tables count from `start`, when the watch began."""

    def __init__(self, camera: Camera, out: Path, start: datetime, zone: ZoneInfo | None) -> None:
        self.camera, self.out, self.start, self.zone = camera, out, start, zone
        self.longest_step_s = 1.5 * camera.every_s + GAP_S / 2
        self._last_s = -camera.every_s

    def add(self, shot: Shot) -> None:
        """Take the next frame."""
        time_s = max(shot.time_s - self.start.timestamp(), self._last_s + 1e-3, 0)
        self.note_gap(time_s)
        self._last_s = time_s
        self._see(dataclasses.replace(shot, time_s=time_s))

    def note_gap(self, until_s: float) -> None:
        """Write a gap if there has been no frame for too long."""
        if until_s - self._last_s > self.longest_step_s:
            from_s = self._last_s + self.camera.every_s
            append_csv(
                self.out / GAPS,
                GAP_COLUMNS,
                [gap_row(self.camera.name, from_s, until_s, clock_text(self.start, from_s, self.zone))],
            )

    @abstractmethod
    def _see(self, shot: Shot) -> None:
        """Look at a frame, whose time now counts from `start`."""

    @abstractmethod
    def write(self, now_s: float) -> None:
        """Write what is settled by now. At infinity, that is everything."""

    @abstractmethod
    def store(self, db: sqlite3.Connection) -> None:
        """Put what was lately written into the herd's records. Doing so twice does no harm."""


class BehaviorWatcher(Watcher):
    """`hours` is shared by all the cameras."""

    def __init__(
        self,
        camera: Camera,
        out: Path,
        start: datetime,
        zone: ZoneInfo | None,
        models: Models,
        hours: Periods,
    ) -> None:
        super().__init__(camera, out, start, zone)
        self.detect, self.hours = plan_frames(models.detector, camera.every_s).start(), hours
        self.card, self.second_look = models.detector.card, models.second_look
        self.classes = behavior_classes(self.card, camera.weights)
        self.zones = read_zones(Path(camera.zones)) if camera.zones else Zones()
        self._size: tuple[int, int] | None = None
        self._window: list[tuple[float, Detections]] = []
        self._written_s = -1.0
        self._checked_s = -math.inf
        self._checks: dict[float, Detections] = {}
        self._comparisons: deque[Comparison] = deque(maxlen=round(REMEMBERED_S / CHECK_EVERY_S))
        self._cows: deque[int] = deque(maxlen=round(REMEMBERED_S / camera.every_s))

    @property
    def complaint(self) -> str | None:
        """Why this camera's figures cannot be relied on, over about the last day. None if they can."""
        signs = second_look_signs(self._comparisons) + click_signs(self.card)
        if self._cows:
            signs += head_count_signs(np.array(self._cows), self.camera.head_count)
        return verdict(signs)

    def _see(self, shot: Shot) -> None:
        if self._size is None:  # boxes stay in these pixels if the resolution changes
            self._size = shot.size
            self.zones.check(shot.size)
        self._window.append(
            (shot.time_s, self.detect(shot.time_s, shot.pixels).scaled(np.tile(self._size, 2)))
        )
        if self.second_look and shot.time_s - self._checked_s >= CHECK_EVERY_S:
            image, self._checked_s = shot.pixels(CHECK_PX), shot.time_s
            self._checks[shot.time_s] = in_pixels(self.second_look(image), image, self._size)

    def write(self, now_s: float) -> None:
        times_s, every_s = np.array([time_s for time_s, _ in self._window]), self.camera.every_s
        due = np.flatnonzero((times_s > self._written_s) & (times_s < now_s - SETTLE_S - self.longest_step_s))
        if not len(due) or self._size is None:
            return
        gaps = [
            (times_s[i] + every_s, times_s[i + 1])
            for i in np.flatnonzero(np.diff(times_s) > self.longest_step_s)
        ]
        frames = [found for _, found in self._window]
        checks = {n: self._checks.pop(times_s[n]) for n in due.tolist() if times_s[n] in self._checks}
        coverage = Coverage(times_s[-1] + every_s, gaps)
        seen = Observation(self._size, times_s, frames, coverage, self.start, {}, checks)
        piece = Piece(self.out, self.camera.name, seen, self.start, samples=range(due[0], due[-1] + 1))
        timeline = build_timeline(Recording(self.camera.name, seen, [piece]), self.classes, self.zones)
        append_csv(self.out / SAMPLES, sample_columns(timeline.classes), sample_rows(timeline, self.zone))
        self._comparisons.extend(compare_checked(timeline, self.zones).values())
        self._cows.extend(timeline.cows[due].tolist())
        moments_s = self.start.timestamp() + times_s[due]
        add_hours(
            self.hours,
            self.camera.name,
            moments_s,
            timeline.durations_s[due],
            timeline.counts[due],
            self.zone,
        )
        self._written_s = times_s[due[-1]]
        self._window = [entry for entry in self._window if entry[0] > self._written_s - CONTEXT_S]

    def store(self, db: sqlite3.Connection) -> None:
        own = [(key, sums) for key, sums in self.hours.items() if key[0] == self.camera.name][-48:]
        doubted = [self.camera.name] if self.complaint else []
        store_hours(
            db, dict(own), counted_classes(self.classes), self.camera.pen, self.camera.head_count, doubted
        )


class PassWatcher(Watcher):
    """A pass is written once the cow has left."""

    def __init__(
        self, camera: Camera, out: Path, start: datetime, zone: ZoneInfo | None, models: ColorModels
    ) -> None:
        super().__init__(camera, out, start, zone)
        self.models, self.locate, self.finder = models, WhenChanged(models.locator), PassFinder()
        self.unstored: list[Sighting] = []
        self._count = 0

    def _see(self, shot: Shot) -> None:
        image = shot.pixels(self.models.locator.card.side_px)
        self._keep(self.finder.add(shot, image, self.locate(image)))

    def _keep(self, passes: list[Pass]) -> None:
        for one in passes:
            found = self.models.score_pass(
                one, self.out, f"{self.camera.name}-{self.start.astimezone(UTC):%Y%m%dT%H%M%SZ}"
            )
            clock = str(clock_text(self.start, one.start_s, self.zone))
            crop = self.out.resolve() / str(found.crop)
            self._count += 1
            append_csv(
                self.out / PASSES,
                PASS_COLUMNS,
                [pass_row(self._count, dataclasses.replace(found, source=self.camera.name, clock=clock))],
            )
            sighting = Sighting(
                crop.stem,
                self.camera.name,
                datetime.fromisoformat(clock),
                found.score.bcs,
                found.score.status,
                crop,
            )
            self.unstored = [*self.unstored[-10_000:], sighting]

    def write(self, now_s: float) -> None:
        if now_s - self._last_s > LOST_S:
            self._keep(self.finder.finish())

    def store(self, db: sqlite3.Connection) -> None:
        if self.unstored:
            store_passes(db, self.unstored, scorer_facts(self.models.card), self.camera.name)
