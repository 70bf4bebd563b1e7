"""`cbr-yolo bcs images` as a function: photos in, one row per tail out."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from cbr_yolo.bcs.findings import SCORES, BcsRun, Finding, crop_stem, pack, save_crop, unpack
from cbr_yolo.bcs.judging import Score
from cbr_yolo.bcs.models import ColorModels
from cbr_yolo.bcs.pages import PAGES, finish_run
from cbr_yolo.bcs.views import FRAME_PX, Crop, tails_in_photo
from cbr_yolo.data.boxes import frame_box
from cbr_yolo.errors import InputError
from cbr_yolo.media.clock import clock_text, parse_zone, photo_time
from cbr_yolo.media.files import PHOTO_SUFFIXES, short_names
from cbr_yolo.media.footage import some_frames
from cbr_yolo.media.photos import read_reduced
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.batch import run_batch
from cbr_yolo.runs.files import write_csv
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runs.inputs import CROPS, find_footage
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.load import TAIL
from cbr_yolo.runtime.scorer import Scorer

NO_TAIL = "no tail found"
COLUMNS = ("file", "x1", "y1", "x2", "y2", "bcs", "bcs_low", "bcs_high", "status", "crop", "clock")


def score_images(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    locator: str | Path | Detector = TAIL,
    scorer: str | Path | Scorer | None = None,
    whole: bool = False,
    timezone: str | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> BcsRun:
    """Score each tail in each photo. With `whole`, or a scorer trained so, each photo is the crop."""
    out, files, zone = Path(out), find_footage(inputs, PHOTO_SUFFIXES), parse_zone(timezone)
    models = ColorModels(locator, scorer, device, frames=lambda: some_frames(files))
    if whole and models.card and models.card.view != "whole":
        raise InputError(
            "--whole", "this scorer was trained on tail crops: leave --whole out, or train with it"
        )
    whole = whole or bool(models.card and models.card.view == "whole")
    settings = {**models.settings, "whole": whole, "timezone": timezone}
    folder = RunFolder(out, "bcs images", settings, [SCORES, *PAGES, CROPS], models.replaced)

    def job(path: Path, parts: object) -> bytes:
        (image, size), stem, findings = read_reduced(path, FRAME_PX), crop_stem(path), []
        tails = None if whole else tails_in_photo(models.locator(image))
        folder.begin()
        for number, (box, classes) in enumerate(
            [(None, None)] if tails is None else zip(tails.boxes, tails.scores, strict=True)
        ):
            crop = Crop.of(image, box)
            fractions = np.array([0, 0, 1, 1]) if box is None else (box / frame_box(image)).clip(0, 1)
            place = (fractions * np.tile(size, 2)).round(1).tolist()
            name = save_crop(out, f"{stem}-{number + 1}", crop.image)
            findings.append(
                Finding(
                    models.score(crop, classes),
                    name,
                    None if math.isnan(crop.size) else round(crop.size, 4),
                    place,
                )
            )
        return pack(findings or [Finding(Score(NO_TAIL))], start=photo_time(path), stem=stem)

    results, skipped = run_batch(
        folder, files, job, on_file=lambda done: progress("Scoring", done, len(files))
    )
    findings, sources = timed_stills(results, zone)
    write_csv(
        out / SCORES,
        COLUMNS,
        ((one.source, *(one.place or itertools.repeat(None, 4)), *one.cells) for one in findings),
    )
    return finish_run(folder, findings, models.card, skipped, sources, for_scoring=True)


def timed_stills(
    results: dict[Path, bytes], zone: ZoneInfo | None
) -> tuple[list[Finding], list[dict[str, object]]]:
    """Stored findings with their files' names and times, and what `run.json` says of each file."""
    names, findings, sources = short_names(results), [], []
    for path, result in results.items():
        found, facts = unpack(result)
        clock = clock_text(datetime.fromisoformat(str(facts["start"])), 0, zone) if facts["start"] else None
        findings += [dataclasses.replace(one, source=names[path], clock=clock) for one in found]
        sources.append({"source": names[path], "path": path, "fingerprint": facts["stem"]})
    return findings, sources
