"""`cbr-yolo behavior` as a function: footage in, tables and a report out."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from cbr_yolo.behavior.budget import time_budget
from cbr_yolo.behavior.observation import Observation, observe
from cbr_yolo.behavior.page import write_report
from cbr_yolo.behavior.pictures import write_annotated
from cbr_yolo.behavior.result import BehaviorRun, Section
from cbr_yolo.behavior.tables import TABLES, write_tables
from cbr_yolo.behavior.timeline import Timeline, build_timeline
from cbr_yolo.behavior.trust import weigh_evidence
from cbr_yolo.behavior.zones import Zones, read_zones
from cbr_yolo.cores import core_count
from cbr_yolo.data.behaviors import BEHAVIORS, behavior_name
from cbr_yolo.errors import InputError
from cbr_yolo.media.clock import parse_zone
from cbr_yolo.media.files import is_photo, short_names
from cbr_yolo.media.footage import some_frames, spread
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.batch import run_batch
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runs.inputs import ANNOTATED, find_footage
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.load import DEFAULT, TEACHER, load_detector
from cbr_yolo.tracking.tracks import SPARSE_S

REPORT = "report.html"
PHOTOS = "Photos"
EXAMPLE_PHOTOS = 8
EVERY_S, TEACHER_EVERY_S = 0.5, 300.0


def analyze_behavior(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    every_s: float | None = None,
    weights: str | Path | Detector = DEFAULT,
    zones: str | Path | None = None,
    head_count: int | None = None,
    annotate: bool = False,
    start: datetime | None = None,
    timezone: str | None = None,
    side_px: int | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> BehaviorRun:
    """Find who stands, walks, eats and lies in videos, photos and folders, and write `out`.

    A frame is analyzed every `every_s` seconds: 0.5 by default, and 300 for the teacher. Files that
    cannot be read are listed in the result's `skipped`. `InputError` is raised if none can be.
    """
    out = Path(out)
    files = find_footage(inputs)
    if every_s is None:
        every_s = TEACHER_EVERY_S if weights == TEACHER else EVERY_S
    if not 0 < every_s < math.inf:
        raise InputError("sampling", "the time between analyzed frames must be above zero")
    if start is not None and len(files) > 1:
        raise InputError("--start", f"is the time of one recording, and there are {len(files)} files")
    zone, areas = parse_zone(timezone), read_zones(Path(zones)) if zones else Zones()

    detector = weights
    if isinstance(detector, str | Path):
        # With video, half of the cores are left to the decoder.
        threads = core_count() if all(map(is_photo, files)) else max(1, core_count() // 2)
        detector = load_detector(
            detector,
            device=device,
            side_px=side_px,
            threads=threads,
            frames=lambda: some_frames(files),
            progress=progress,
        )
    card = detector.card
    classes = [behavior_name(name) for name in card.classes]
    if not set(classes) & set(BEHAVIORS):
        shown = ", ".join(card.classes[:5]) + (", ..." if len(classes) > 5 else "")
        raise InputError(
            weights, f"has no behavior classes ({', '.join(BEHAVIORS)}): its classes are {shown}"
        )

    settings = {
        "every_s": every_s,
        "model": card.sha256,
        "side_px": card.side_px,
        "zones": areas.polygons,
        "start": start and {files[0].name: start.isoformat()},
        "timezone": timezone,
    }
    folder = RunFolder(out, "behavior", settings, [*TABLES, REPORT, ANNOTATED])
    observations, skipped = _observe_all(folder, files, detector, every_s, areas, progress)

    progress("Writing the results", 0, None)
    names = short_names(observations)
    timelines = {
        path: build_timeline(names[path], start or seen.start, seen, classes, areas)
        for path, seen in observations.items()
    }
    videos, photos = ([t for t in timelines.values() if t.is_video == wanted] for wanted in (True, False))
    groups = {video.source: [video] for video in videos} | ({PHOTOS: photos} if photos else {})
    sections = [
        Section(name, group, time_budget(group), weigh_evidence(group, areas, head_count))
        for name, group in groups.items()
    ]
    notes = _notes(sections)
    if folder.earlier:
        notes.append(
            "This folder held a run with the same settings. Its results are kept, and included here."
        )
    run = BehaviorRun(out / REPORT, time_budget(videos or photos), sections, notes, skipped)

    write_tables(out, list(timelines.values()), {section.name: section.budget for section in sections}, zone)
    write_report(run, card, areas, zone)
    if annotate:
        for done, path in enumerate(path for path in files if path in timelines):
            progress("Annotating", done, len(files))
            suffix = ".jpg" if is_photo(path) else ".mp4"
            target = out / ANNOTATED / (names[path].removesuffix(suffix) + suffix)
            write_annotated(path, target, timelines[path], areas, every_s)
    folder.finish(
        skipped,
        model={
            "name": card.name,
            "sha256": card.sha256,
            "precision": card.precision,
            "classes": card.classes,
        },
        head_count=head_count,
        sources=[_source_facts(path, timeline) for path, timeline in timelines.items()],
        evidence={
            s.name: {"beyond_model": s.beyond_model, **{sign.name: round(sign.value, 3) for sign in s.signs}}
            for s in sections
        },
        notes=notes,
    )
    return run


def _observe_all(
    folder: RunFolder,
    files: Sequence[Path],
    detector: Detector,
    every_s: float,
    zones: Zones,
    progress: Progress,
) -> tuple[dict[Path, Observation], list[InputError]]:
    shown = set(spread([path for path in files if is_photo(path)], EXAMPLE_PHOTOS))
    position = {path: index for index, path in enumerate(files)}

    def job(path: Path) -> bytes:
        def on_sample(size: tuple[int, int], time_s: float, length_s: float | None) -> None:
            if not time_s:
                try:
                    zones.check(size)
                except InputError as error:
                    raise InputError(path, str(error)) from error
            progress("Finding cows", position[path] + min(1, time_s / (length_s or math.inf)), len(files))

        return observe(path, detector, every_s, path in shown or not is_photo(path), on_sample).to_bytes()

    results, failures = run_batch(folder, files, job)
    skipped = list(failures.values())
    if len(skipped) == len(files):
        others = f" (and none of the other {len(files) - 1} files could be used)" if len(files) > 1 else ""
        raise InputError(skipped[0].subject, skipped[0].cause + others)
    return {path: Observation.from_bytes(result) for path, result in results.items()}, skipped


def _notes(sections: Sequence[Section]) -> list[str]:
    """What a reader must know before acting on the figures."""

    def listed(names: Sequence[str]) -> str:
        return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")

    notes = []
    if doubted := [section for section in sections if section.beyond_model]:
        signs = dict.fromkeys(sign.name for section in doubted for sign in section.signs if not sign.fine)
        notes.append(
            f"{listed([section.name for section in doubted])}: this camera looks beyond the model "
            f"(poor signs: {', '.join(signs)}). Do not rely on these figures. "
            "Next step: run `cbr-yolo adapt` on this footage."
        )
    if empty := [section.name for section in sections if not section.budget.shares]:
        notes.append(
            f"{listed(empty)}: no cows were found. If there are some, run `cbr-yolo adapt` on this footage."
        )
    for section in sections:
        coverage = section.timelines[0].observation.coverage
        if coverage and coverage.damage:
            notes.append(f"{section.name} is {coverage.damage}. The results cover what could be read.")
    if any(not t.is_video or np.median(t.durations_s) > SPARSE_S for s in sections for t in s.timelines):
        notes.append(
            f"In photos, and in frames more than {SPARSE_S:g} s apart, motion cannot be measured: "
            "there are no bouts, and walking is only a guess from posture. "
            "Read standing and walking together."
        )
    return notes


def _source_facts(path: Path, timeline: Timeline) -> dict[str, Any]:
    seen = timeline.observation
    coverage = seen.coverage and {**asdict(seen.coverage), "observed_s": float(timeline.durations_s.sum())}
    return {
        "source": timeline.source,
        "path": path,
        "size": seen.size,
        "samples": len(seen.times_s),
        "coverage": coverage,
    }
