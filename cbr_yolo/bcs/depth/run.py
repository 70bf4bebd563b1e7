"""`cbr-yolo bcs depth` as a function: depth frames in, one row per frame and one per pass out."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from cbr_yolo.bcs.depth.frames import DepthCamera
from cbr_yolo.bcs.depth.picture import draw_back
from cbr_yolo.bcs.findings import (
    PASS_COLUMNS,
    PASSES,
    SCORES,
    BcsRun,
    Finding,
    crop_stem,
    pack,
    pass_row,
    save_crop,
)
from cbr_yolo.bcs.images import timed_stills
from cbr_yolo.bcs.judging import Judge, Score, combined
from cbr_yolo.bcs.pages import PAGES, finish_run
from cbr_yolo.errors import InputError, Unscorable
from cbr_yolo.media.clock import parse_zone
from cbr_yolo.media.depth import DEPTH_SUFFIXES, frame_time
from cbr_yolo.media.intrinsics import Camera
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.batch import run_batch
from cbr_yolo.runs.files import write_csv
from cbr_yolo.runs.folder import RunFolder, fingerprint
from cbr_yolo.runs.inputs import CROPS, find_footage
from cbr_yolo.runtime.scorer import Scorer, load_scorer

PAUSE_S = 2.5
STEP_BACK_MM = 450
COLUMNS = ("file", "bcs", "bcs_low", "bcs_high", "status", "crop", "clock")


def score_depth(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    scorer: str | Path | Scorer = "depth",
    camera: Camera = None,
    background: str | Path | None = None,
    timezone: str | None = None,
    progress: Progress = silent,
) -> BcsRun:
    """Score each frame. Frames with a time in their name are also joined into passes."""
    out, zone, judge = Path(out), parse_zone(timezone), Judge(load_scorer(scorer))
    if judge.card.view != "depth":
        raise InputError(scorer, "scores color pictures: use it with `cbr-yolo bcs video` or `bcs images`")
    if judge.card.settings.get("inputs", "features") != "features" or "columns" in judge.card.settings:
        raise InputError(
            scorer, "needs a table's columns, which frames lack: use `cbr-yolo evaluate --scorer`"
        )
    empty = Path(background).resolve() if background else None
    files = [path for path in find_footage(inputs, DEPTH_SUFFIXES, "depth frames") if path != empty]
    frames = DepthCamera(camera, background)
    settings = {
        "scorer": judge.card.sha256,
        "camera": frames.lens,
        "background": empty and fingerprint(empty),
        "timezone": timezone,
    }
    folder = RunFolder(out, "bcs depth", settings, [SCORES, PASSES, *PAGES, CROPS])

    def job(path: Path, parts: object) -> bytes:
        stem = crop_stem(path)
        try:
            back = frames.back_in(path)
        except Unscorable as refusal:
            return pack([Finding(Score(str(refusal)))], start=frame_time(path), stem=stem)
        folder.begin()
        place = [*back.pins_mm.tolist(), *back.heading.tolist()]
        found = Finding(judge(back), save_crop(out, stem, draw_back(back)), place=place)
        return pack([found], start=frame_time(path), stem=stem)

    results, skipped = run_batch(
        folder, files, job, on_file=lambda done: progress("Scoring", done, len(files))
    )
    findings, sources = timed_stills(results, zone)
    write_csv(out / SCORES, COLUMNS, ((one.source, *one.cells) for one in findings))
    if all(one.clock for one in findings):
        findings = join_passes(findings)
        write_csv(out / PASSES, PASS_COLUMNS, (pass_row(n, one) for n, one in enumerate(findings, start=1)))
    return finish_run(folder, findings, judge.card, skipped, sources, for_scoring=False)


def join_passes(frames: Sequence[Finding]) -> list[Finding]:
    """A pass ends at a pause, or when the pins are suddenly behind where they were: that is the next cow."""
    timed = [
        (Path(one.source).parent, datetime.fromisoformat(one.clock or "").timestamp(), one) for one in frames
    ]
    first_s, last = min(time_s for _, time_s, _ in timed), None
    passes: list[list[tuple[float, Finding]]] = []
    for folder, time_s, one in sorted(timed, key=lambda entry: entry[:2]):
        if one.place is not None:
            pins, heading = np.reshape(one.place, (2, 2))
            if (
                not last
                or folder != last[0]
                or time_s - last[1] > PAUSE_S
                or (last[2] - pins) @ heading > STEP_BACK_MM
            ):
                passes.append([])
            passes[-1].append((time_s - first_s, one))
            last = folder, time_s, pins
    return [
        dataclasses.replace(
            views[0][1],
            score=combined([one.score for _, one in views]),
            crop=views[len(views) // 2][1].crop,
            start_s=views[0][0],
            end_s=views[-1][0],
        )
        for views in passes
    ]
