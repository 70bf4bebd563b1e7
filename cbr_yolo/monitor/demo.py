"""`cbr-yolo demo`: the real pipelines and the shipped models, on a simulated pen and a simulated race."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbr_yolo.bcs.findings import BcsRun
from cbr_yolo.bcs.video import score_video
from cbr_yolo.behavior.result import BehaviorRun
from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.media.photos import write_photo
from cbr_yolo.media.writer import write_video
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.files import replacing, write_csv
from cbr_yolo.runtime.card import CARD
from cbr_yolo.runtime.scorer import load_scorer
from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.simulate.race import line_up, race_frames, race_photo

FPS = 10
PASSES, TAUGHT_COWS = 6, 60


def _film(video: Path, frames: Iterator[tuple[float, np.ndarray]], progress: Progress) -> Path:
    if not video.exists():
        progress("Drawing the scene", 0, None)
        with replacing(video) as file:
            write_video(file, frames, FPS)
    return video


def run_demo(out: str | Path, progress: Progress = silent) -> tuple[BehaviorRun, dict[str, float]]:
    """Return the run and the scene's true shares. It shows the plumbing, and is no test of accuracy."""
    video = _film(Path(out) / "simulated-pen.mp4", DEMO_PEN.frames(FPS), progress)
    run = analyze_behavior(
        video, out, every_s=0.2, head_count=len(DEMO_PEN.actors), annotate=True, progress=progress
    )
    return run, DEMO_PEN.shares()


def run_race_demo(out: str | Path, progress: Progress = silent) -> tuple[BcsRun, list[float]]:
    """Train a demo scorer on simulated cows, and score others. Returns the run and their true scores."""
    from cbr_yolo.training.scorers.run import train_scorer

    out, walkers = Path(out), line_up(PASSES)
    taught, rows = out / "demo-scorer", []
    if not (taught / CARD).exists() or "demo" not in load_scorer(taught).card.about:
        for number, bcs in enumerate(np.resize(np.arange(1.75, 4.8, 0.25), TAUGHT_COWS).tolist()):
            progress("Drawing cows to learn from", number, TAUGHT_COWS)
            write_photo(out / "simulated-cows" / f"{number}.jpg", race_photo(10_000 + number, bcs)[0])
            rows.append((f"{number}.jpg", number, bcs))
        write_csv(out / "simulated-cows" / "scores.csv", ("file", "cow", "bcs"), rows)
        train_scorer(
            out / "simulated-cows", taught, method="outline", viewpoint="a simulated race", progress=progress
        )
        scorer = load_scorer(taught)
        replace(scorer, card=replace(scorer.card, about={**scorer.card.about, "demo": True})).write()
    video = _film(out / "simulated-race.mp4", race_frames(walkers, FPS), progress)
    return score_video(video, out, scorer=taught, progress=progress), [walker.bcs for walker in walkers]
