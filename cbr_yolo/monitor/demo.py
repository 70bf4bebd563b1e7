"""`cbr-yolo demo`: the real pipeline and the shipped model, on a simulated pen."""

from __future__ import annotations

from pathlib import Path

from cbr_yolo.behavior.result import BehaviorRun
from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.media.writer import write_video
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.files import replacing
from cbr_yolo.simulate.pen import DEMO_PEN

FPS = 10


def run_demo(out: str | Path, progress: Progress = silent) -> tuple[BehaviorRun, dict[str, float]]:
    """Return the run and the scene's true shares. It shows the plumbing, and is no test of accuracy."""
    video = Path(out) / "simulated-pen.mp4"
    if not video.exists():
        progress("Drawing the scene", 0, None)
        with replacing(video) as file:
            write_video(file, DEMO_PEN.frames(FPS), FPS)
    run = analyze_behavior(
        video, out, every_s=0.2, head_count=len(DEMO_PEN.actors), annotate=True, progress=progress
    )
    return run, DEMO_PEN.shares()
