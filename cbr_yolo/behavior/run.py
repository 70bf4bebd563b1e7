"""`cbr-yolo behavior` as a function: footage in, tables and a report out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from cbr_yolo.behavior import sampling
from cbr_yolo.behavior.archive import join_recordings
from cbr_yolo.behavior.budget import time_budget
from cbr_yolo.behavior.check import files_to_check
from cbr_yolo.behavior.job import Models, ObserveJob
from cbr_yolo.behavior.notes import run_notes
from cbr_yolo.behavior.observation import Observation
from cbr_yolo.behavior.page import MOST_PICTURES, write_report
from cbr_yolo.behavior.pictures import write_annotated
from cbr_yolo.behavior.result import BehaviorRun, Section
from cbr_yolo.behavior.tables import TABLES, write_tables
from cbr_yolo.behavior.timeline import Timeline, build_timeline
from cbr_yolo.behavior.trust import weigh_evidence
from cbr_yolo.behavior.zones import Zones, read_zones
from cbr_yolo.data.behaviors import BEHAVIORS, STANDING, WALKING, behavior_name, counted_classes
from cbr_yolo.errors import InputError
from cbr_yolo.media.ahead import Prefetch
from cbr_yolo.media.clock import parse_zone
from cbr_yolo.media.files import is_photo
from cbr_yolo.media.footage import some_frames, spread
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.batch import run_batch
from cbr_yolo.runs.folder import RunFolder, earlier_run
from cbr_yolo.runs.inputs import ANNOTATED, check_start, find_footage
from cbr_yolo.runtime.card import ModelCard
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.frames import plan_frames
from cbr_yolo.runtime.load import DEFAULT, HALF, TEACHER, load_detector, portable, second_look

REPORT = "report.html"
PHOTOS = "Photos"
EXAMPLE_PHOTOS = 8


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
    scheduler: str | None = None,
    progress: Progress = silent,
    announce: Callable[[str], None] | None = None,
) -> BehaviorRun:
    """Find who stands, walks, eats and lies in videos, photos and folders, and write `out`.

    A frame is analyzed every `every_s` seconds: 0.5 by default, 60 for an archive of more than a day,
    and 300 for the teacher. `announce` is given the estimated time of a long job before it begins.
    Files that cannot be read are listed in the result's `skipped`. `InputError` is raised if none can be.
    """
    out, files = Path(out), find_footage(inputs)
    if every_s is not None and not 0 < every_s < math.inf:
        raise InputError("sampling", "the time between analyzed frames must be above zero")
    zone = parse_zone(timezone)
    areas = read_zones(Path(zones)) if zones else Zones()
    began = check_start(start, files)
    lengths_s, chosen = sampling.declared_lengths(files), every_s is None
    if every_s is None:  # an archive that has grown keeps the sampling that it began with
        usual_s = sampling.TEACHER_EVERY_S if weights == TEACHER else sampling.default_every_s(lengths_s)
        every_s = earlier_run(out).get("default_every_s") or usual_s

    detector = weights
    if isinstance(detector, str | Path):
        frames = lambda: some_frames(files)  # noqa: E731
        detector = load_detector(
            detector, device=device, side_px=side_px, threads=HALF, frames=frames, progress=progress
        )
    card, classes = detector.card, behavior_classes(detector.card, weights)
    if lengths_s and plan_frames(detector, every_s).detector is not detector:
        card = replace(card, name=f"{card.name}, with its fast model on video")
    no_walking = chosen and every_s == sampling.ARCHIVE_EVERY_S
    classes = [STANDING if no_walking and name == WALKING else name for name in classes]

    settings = {
        "every_s": every_s,
        "model": card.sha256,
        "side_px": card.side_px,
        "zones": areas.polygons,
        "start": began,
        "timezone": timezone,
    }
    # A folder that the former shipped model began goes on under this one, at this one's size.
    replaced = [*card.about.get("replaces", [])]
    if (earlier := earlier_run(out).get("settings", {})).get("model") in replaced:
        replaced.append(earlier["side_px"])
    folder = RunFolder(
        out,
        "behavior",
        settings,
        [*TABLES, REPORT, ANNOTATED],
        replaced,
        default_every_s=every_s if chosen else None,
    )
    stored = folder.stored_paths()
    new_files = [path for path in files if path not in stored]
    if (
        announce
        and not scheduler
        and (sentence := sampling.estimate(new_files, lengths_s, detector, every_s))
    ):
        announce(sentence)
    shown = [*spread(list(filter(is_photo, files)), EXAMPLE_PHOTOS), *spread(list(lengths_s), MOST_PICTURES)]
    models = Models(detector, second_look(detector))
    # A stored file is done again only if it has changed, and then its second look is replaced too.
    checked = files_to_check(new_files) | files_to_check(files)
    job = ObserveJob(models, every_s, areas, frozenset(shown), checked)
    position = {path: n for n, path in enumerate(files)}
    if not scheduler:
        job = replace(
            job,
            photos=Prefetch(partial(job.read_photo, side_px=card.side_px), list(filter(is_photo, files))),
            on_share=lambda path, share: progress("Finding cows", position[path] + share, len(files)),
        )
    elif isinstance(weights, str | Path):
        job = replace(job, models=(("weights", portable(weights)), ("device", device), ("side_px", side_px)))
    results, skipped = run_batch(
        folder, files, job, scheduler, lambda done: progress("Finding cows", done, len(files))
    )

    progress("Writing the results", 0, None)
    observations = {path: Observation.from_bytes(results.pop(path)) for path in list(results)}
    timelines = [build_timeline(one, classes, areas) for one in join_recordings(observations, start, zone)]
    videos, photos = ([t for t in timelines if t.is_video == wanted] for wanted in (True, False))
    groups = {video.source: [video] for video in videos} | ({PHOTOS: photos} if photos else {})
    sections = [
        Section(name, group, time_budget(group), weigh_evidence(group, areas, head_count, card))
        for name, group in groups.items()
    ]
    notes = run_notes(sections, no_walking, card)
    if folder.earlier:
        notes.append(
            "This folder held a run with the same settings. Its results are kept, and included here."
        )
    run = BehaviorRun(out / REPORT, time_budget(videos or photos), sections, notes, skipped)

    write_tables(out, timelines, {section.name: section.budget for section in sections}, zone)
    write_report(run, card, areas, zone)
    pieces = [
        (t, piece)
        for t in timelines
        for piece in t.pieces
        if annotate and piece.path in position and piece.samples
    ]
    for done, (timeline, piece) in enumerate(pieces):
        progress("Annotating", done, len(pieces))
        suffix = ".jpg" if is_photo(piece.path) else ".mp4"
        write_annotated(
            piece, out / ANNOTATED / (piece.name.removesuffix(suffix) + suffix), timeline, areas, every_s
        )
    folder.finish(
        skipped,
        model={key: getattr(card, key) for key in ("name", "sha256", "precision", "classes")},
        head_count=head_count,
        sources=_source_facts(timelines),
        evidence={
            s.name: {"beyond_model": s.beyond_model, **{sign.name: round(sign.value, 3) for sign in s.signs}}
            for s in sections
        },
        notes=notes,
    )
    return run


def behavior_classes(card: ModelCard, subject: object) -> list[str]:
    """A model's classes in our spelling. One that knows no behavior is refused."""
    classes = [behavior_name(name) for name in card.classes]
    if not set(counted_classes(classes)) & set(BEHAVIORS):
        shown = ", ".join(card.classes[:5]) + (", ..." if len(classes) > 5 else "")
        raise InputError(
            subject, f"has no behavior classes ({', '.join(BEHAVIORS)}): its classes are {shown}"
        )
    return classes


def _source_facts(timelines: Sequence[Timeline]) -> list[dict[str, Any]]:
    return [
        {
            "source": piece.name,
            "camera": timeline.source,
            "path": piece.path,
            "size": piece.seen.size,
            "samples": len(piece.samples),
            "model": piece.seen.model,
            "coverage": piece.seen.coverage
            and {
                **asdict(piece.seen.coverage),
                "observed_s": float(timeline.durations_s[piece.samples].sum()),
            },
        }
        for timeline in timelines
        for piece in timeline.pieces
    ]
