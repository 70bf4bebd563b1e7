"""`cbr-yolo watch` as a function: several live cameras in one process, until it is told to stop."""

from __future__ import annotations

import contextlib
import functools
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from cbr_yolo.bcs.findings import PASSES
from cbr_yolo.bcs.models import ColorModels
from cbr_yolo.behavior.job import Models
from cbr_yolo.behavior.periods import read_hours, write_periods
from cbr_yolo.behavior.tables import TABLES
from cbr_yolo.data.behaviors import counted_classes
from cbr_yolo.errors import InputError
from cbr_yolo.herd.database import farm_zone, open_herd, setting
from cbr_yolo.media.clock import parse_zone
from cbr_yolo.media.shots import Shot
from cbr_yolo.media.stream import Stream
from cbr_yolo.metrics.hours import Periods
from cbr_yolo.monitor.cameras import BEHAVIOR, read_cameras
from cbr_yolo.monitor.watchers import BehaviorWatcher, PassWatcher, Watcher
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runs.inputs import CROPS
from cbr_yolo.runtime.load import load_detector, second_look

WRITE_EVERY_S, SUMMARIZE_EVERY_S = 2.0, 20.0
WAITING_FRAMES = 6
"""For each camera. Beyond that, frames are dropped and counted."""


def watch(
    cameras: str | Path,
    out: str | Path,
    *,
    db: str | Path | None = None,
    timezone: str | None = None,
    device: str = "cpu",
    seconds: float = math.inf,
    stop: threading.Event | None = None,
    announce: Callable[[str], None] = lambda message: None,
) -> dict[str, dict[str, int]]:
    """Run until `stop` is set or `seconds` have passed. Returns each camera's frames, drops and connections.

    Starting again in the same folder adds to its tables.
    """
    out, stop, (listed, own_zone) = Path(out), stop or threading.Event(), read_cameras(Path(cameras))
    timezone = timezone or own_zone
    zone, hours = farm_zone(db, timezone) if db else parse_zone(timezone), Periods()
    detector = functools.cache(lambda weights: load_detector(weights, device=device))
    models = functools.cache(lambda weights: Models(detector(weights), second_look(detector(weights))))
    start = datetime.now(UTC)
    watchers: list[Watcher] = [
        BehaviorWatcher(camera, out, start, zone, models(camera.weights), hours)
        if camera.task == BEHAVIOR
        else PassWatcher(camera, out, start, zone, ColorModels(detector(camera.locator), camera.scorer))
        for camera in listed
    ]
    class_lists = {
        tuple(counted_classes(one.classes)) for one in watchers if isinstance(one, BehaviorWatcher)
    }
    if len(class_lists) > 1:
        raise InputError(
            cameras, "its behavior cameras' models must have the same classes, in the same order"
        )
    classes = next(iter(class_lists), ())
    waiting: queue.Queue[tuple[Watcher, Shot]] = queue.Queue(WAITING_FRAMES * len(watchers))

    def deliver(watcher: Watcher, shot: Shot) -> bool:
        with contextlib.suppress(queue.Full):
            waiting.put_nowait((watcher, shot))
            return True
        return False

    streams = [
        Stream(w.camera.name, w.camera.url, w.camera.every_s, functools.partial(deliver, w), stop, announce)
        for w in watchers
    ]
    folder = RunFolder(out, "watch", {"classes": classes, "timezone": timezone}, [*TABLES, PASSES, CROPS])
    if db:
        with open_herd(db, write=True) as herd:
            setting(herd, "timezone", timezone)
    folder.begin()
    hours.update(read_hours(out, classes))
    counts, warned = {stream.name: stream.counts for stream in streams}, set[str]()

    def summarize() -> None:
        if classes:
            write_periods(out, hours, classes)
        doubted = {
            w.camera.name: why for w in watchers if isinstance(w, BehaviorWatcher) and (why := w.complaint)
        }
        for name in sorted({*doubted} - warned):
            announce(
                f"{name}: this camera is beyond the model: {doubted[name]}. "
                "Run `cbr-yolo adapt` on a recording of it."
            )
        warned.update(doubted)
        folder.finish([], cameras=counts, started=start.isoformat(), beyond_model=list(doubted))
        if db:
            _store(db, watchers, announce)

    for stream in streams:
        stream.start()
    began = written = summarized = time.monotonic()
    try:
        while not stop.is_set() and time.monotonic() - began < seconds:
            with contextlib.suppress(queue.Empty):
                watcher, shot = waiting.get(timeout=0.2)
                watcher.add(shot)
            if time.monotonic() - written > WRITE_EVERY_S:
                written = time.monotonic()
                for watcher in watchers:
                    watcher.write(time.time() - start.timestamp())
            if written - summarized > SUMMARIZE_EVERY_S:
                summarized = written
                summarize()
    finally:
        stop.set()
        ended_s = time.time() - start.timestamp()
        for stream in streams:
            stream.join(0.5)
        for watcher, shot in [waiting.get() for _ in range(waiting.qsize())]:
            watcher.add(shot)
        for watcher in watchers:
            watcher.write(math.inf)
            watcher.note_gap(ended_s)
        summarize()
    return counts


def _store(db: str | Path, watchers: Sequence[Watcher], announce: Callable[[str], None]) -> None:
    try:
        with open_herd(db, write=True) as herd:
            for watcher in watchers:
                watcher.store(herd)
    except InputError as error:
        announce(f"{error}. Trying again later.")
        return
    for watcher in watchers:
        if isinstance(watcher, PassWatcher):
            watcher.unstored = []
