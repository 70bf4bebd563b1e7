"""`cbr-yolo bcs video` as a function: recordings of a race in, one row per pass out."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path

from cbr_yolo.bcs.findings import PASS_COLUMNS, PASSES, BcsRun, Finding, crop_stem, pack, pass_row, unpack
from cbr_yolo.bcs.models import ColorModels
from cbr_yolo.bcs.pages import PAGES, finish_run
from cbr_yolo.bcs.passes import PassFinder
from cbr_yolo.bcs.seams import RaceFile, join_across_files
from cbr_yolo.cores import core_count
from cbr_yolo.errors import InputError
from cbr_yolo.media.ahead import read_ahead
from cbr_yolo.media.cameras import camera_or_folder, named_start
from cbr_yolo.media.clock import clock_text, in_utc, parse_zone
from cbr_yolo.media.files import VIDEO_SUFFIXES, is_photo, short_names
from cbr_yolo.media.footage import some_frames
from cbr_yolo.media.video import Video
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.batch import Parts, run_batch
from cbr_yolo.runs.files import write_csv
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runs.inputs import CROPS, check_start, find_footage
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.load import TAIL
from cbr_yolo.runtime.scorer import Scorer
from cbr_yolo.runtime.still import WhenChanged

EVERY_S = 0.2
PART_S = 30.0


def score_video(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    locator: str | Path | Detector = TAIL,
    scorer: str | Path | Scorer | None = None,
    start: datetime | None = None,
    timezone: str | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> BcsRun:
    """Find each cow's pass under the camera, save her best crop, and score her if there is a scorer."""
    out, files, zone = Path(out), find_footage(inputs, VIDEO_SUFFIXES), parse_zone(timezone)
    models = ColorModels(locator, scorer, device, max(1, core_count() // 2), lambda: some_frames(files))
    if models.card and models.card.view == "whole":
        raise InputError(
            scorer, "was trained on whole photos, not on tails: use it with `cbr-yolo bcs images`"
        )
    settings = {**models.settings, "start": check_start(start, files), "timezone": timezone}
    folder = RunFolder(out, "bcs video", settings, [PASSES, *PAGES, CROPS], models.replaced)
    position = {path: index for index, path in enumerate(files)}

    def job(path: Path, parts: Callable[[], Parts]) -> bytes:
        if is_photo(path):
            raise InputError(path, "is a photo: use `cbr-yolo bcs images`")
        video = Video(path)
        folder.begin()
        return _find_passes(
            video,
            models,
            out,
            parts(),
            lambda done: progress("Finding passes", position[path] + done, len(files)),
        )

    results, skipped = run_batch(folder, files, job)
    names, races, sources = short_names(results), {}, []
    for path, result in results.items():
        found, facts = unpack(result)
        began = start or (facts["start"] and datetime.fromisoformat(facts["start"]))
        start_s, coverage = in_utc(began, zone).timestamp() if began else None, facts["coverage"]
        found.sort(key=lambda one: one.start_s or 0)
        races[path] = began, RaceFile(camera_or_folder(path), start_s, coverage["length_s"], found)
        sources.append(
            {"source": names[path], "path": path, "fingerprint": facts["stem"], "coverage": coverage}
        )
    join_across_files([race for _, race in races.values()])
    findings, rows = [], []
    for path, (began, race) in races.items():
        for number, one in enumerate(race.passes, start=1):
            findings.append(
                dataclasses.replace(one, source=names[path], clock=clock_text(began, one.start_s or 0, zone))
            )
            rows.append(pass_row(number, findings[-1]))
    write_csv(out / PASSES, PASS_COLUMNS, rows)
    return finish_run(folder, findings, models.card, skipped, sources, for_scoring=True)


def _find_passes(
    video: Video, models: ColorModels, out: Path, parts: Parts, on_share: Callable[[float], None]
) -> bytes:
    """A part ends only while no cow is in view, so that a resumed run finds what an unbroken one does."""
    part_s = unpack(parts.done[-1])[1]["until_s"] if parts.done else 0.0
    stem, finder, locate = crop_stem(video.path), PassFinder(), WhenChanged(models.locator)
    findings: list[Finding] = []
    small = ((shot, shot.pixels(models.locator.card.side_px)) for shot in video.shots(EVERY_S, part_s))
    for shot, image in read_ahead(small, 4):
        on_share(min(1, shot.time_s / (video.declared_s or math.inf)))
        if shot.time_s - part_s > PART_S and not finder.open:
            parts.add(pack(findings, until_s=shot.time_s))
            part_s, findings, locate = shot.time_s, [], WhenChanged(models.locator)
        findings += [models.score_pass(one, out, stem) for one in finder.add(shot, image, locate(image))]
    findings += [models.score_pass(one, out, stem) for one in finder.finish()]
    return pack(
        [*(one for part in parts.done for one in unpack(part)[0]), *findings],
        start=named_start(video.path) or video.created,
        coverage=dataclasses.asdict(video.coverage),
        stem=stem,
    )
