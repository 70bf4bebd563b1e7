"""Measure on real barn cameras, before and after `adapt`: python tools/barn_check.py DATA --out DIR

DATA holds `barn-video/` and `stall-timelapse/`, which datasets/README.md describes.
"""

import csv
import shutil
import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
import yaml

from cbr_yolo.adapt.run import adapt_to_farm
from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.behavior.timeline import Timeline
from cbr_yolo.cli.console import new_app, run_app
from cbr_yolo.data.behaviors import BEHAVIORS, LYING, WALKING
from cbr_yolo.data.boxes import centers, frame_box
from cbr_yolo.data.yolo import write_boxes
from cbr_yolo.media.photos import read_photo
from cbr_yolo.media.video import Video
from cbr_yolo.media.writer import write_video
from cbr_yolo.runs.inputs import DATASET

app = new_app()
CLIPS = yaml.safe_load((Path(__file__).parent.parent / "datasets" / "barn-video.yaml").read_bytes())
HALF_S = 18
CORRECTED = 20


def analyze(inputs: Any, weights: str | Path, out: Path, every_s: float = 0.5) -> Any:
    shutil.rmtree(out / "behavior", ignore_errors=True)
    return analyze_behavior(inputs, out / "behavior", weights=weights, every_s=every_s).sections[0]


def adapt(inputs: Any, out: Path, labels: Path | None = None) -> Path:
    began = time.monotonic()
    result = adapt_to_farm(inputs, out, labels=labels)
    minutes = (time.monotonic() - began) / 60
    typer.echo(f"  adapt: {minutes:.1f} min, agreement {result.before:.2f} to {result.after:.2f}")
    return out


def clip_figures(timeline: Timeline, cows: list[dict[str, Any]], from_s: float) -> str:
    times_s, lying = timeline.observation.times_s, BEHAVIORS.index(LYING)
    counts = timeline.counts[times_s >= from_s]
    errors = np.abs([counts.sum(1) - len(cows), counts[:, lying] - sum(cow["lying"] for cow in cows)])
    walkers = timeline.sightings[timeline.sightings["label"] == BEHAVIORS.index(WALKING)]
    nearest = [
        cows[int(np.argmin([np.linalg.norm(center - cow["at"]) for cow in cows]))]
        for center in centers(walkers["box"])
    ]
    moving = [
        a <= time_s <= b
        for cow, time_s in zip(nearest, times_s[walkers["sample"]], strict=True)
        for a, b in [cow.get("moves_s", (-1, -1))]
    ]
    means = ", ".join(f"{name} {mean:.1f}" for name, mean in zip(BEHAVIORS, counts.mean(0), strict=True))
    return (
        f"means {means}; median cows {np.median(counts.sum(1)):g}, lying {np.median(counts[:, lying]):g}; "
        f"both within 1 {(errors.max(0) <= 1).mean():.0%}; lying exact {(errors[1] == 0).mean():.0%}; "
        f"whole clip: walker seen walking in {sum(cow.get('walks', False) for cow in nearest)} samples, "
        f"still cows in {moving.count(False)}"
    )


def check_clip(video: Path, out: Path, models: list[str], adapting: bool) -> None:
    cows = CLIPS[video.name]
    typer.echo(f"{video.name}: {len(cows)} cows, {sum(cow['lying'] for cow in cows)} lying")
    for weights in models:
        section = analyze(video, weights, out)
        typer.echo(
            f"  {weights}: {clip_figures(section.timelines[0], cows, 0)}; doubted: {section.beyond_model}"
        )
    if adapting:
        write_video(
            out / "first-half.mp4",
            ((t, image) for t, image in Video(video).sample(0.1, 640) if t < HALF_S),
            10,
        )
        section = analyze(video, adapt(out / "first-half.mp4", out / "adapted"), out)
        typer.echo(f"  adapted, second half: {clip_figures(section.timelines[0], cows, HALF_S)}")


def check_stalls(folder: Path, out: Path, models: list[str], adapting: bool) -> None:
    boxes = defaultdict(list)
    for row in csv.DictReader((folder / "boxes.csv").read_text().splitlines()):
        boxes[Path(row["file"]).name].append([float(row[side]) for side in ("x1", "y1", "x2", "y2")])
    even, odd = (
        [p for p in sorted((folder / "images").iterdir()) if int(p.name[11:13]) % 2 == parity]
        for parity in (0, 1)
    )
    true = np.array([len(boxes[photo.name]) for photo in odd])
    trivial = np.bincount(true).max() / len(odd)
    typer.echo(
        f"stall-timelapse: {len(odd)} stills of odd hours; the commonest count is exact in {trivial:.0%}"
    )

    def report(name: str, weights: str | Path) -> None:
        section = analyze(odd, weights, out)
        counts = np.array([timeline.counts.sum() for timeline in section.timelines])
        exact = counts == true
        typer.echo(
            f"  {name}: count exact in {exact.sum()} ({exact.mean():.0%}); doubted: {section.beyond_model}"
        )

    for weights in models:
        report(weights, weights)
    if adapting:
        report("adapted", adapt(even, out / "adapted"))
        # The published boxes stand in for a person who corrects the least certain stills.
        for ranked in sorted((out / "adapted" / DATASET / "images" / "train").iterdir())[:CORRECTED]:
            photo = out / "corrected" / "images" / ranked.name
            photo.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ranked, photo)
            given = np.reshape(boxes[ranked.name[4:]], (-1, 4))
            write_boxes(photo, (given / frame_box(read_photo(photo))).clip(0, 1), [0] * len(given))
        (out / "corrected" / "classes.txt").write_text("cow\n")
        report(f"adapted, {CORRECTED} corrected", adapt(even, out / "adapted", out / "corrected"))


@app.command()
def main(
    data: Path,
    out: Annotated[Path, typer.Option()],
    weights: Annotated[list[str] | None, typer.Option(help="Models to measure as they are.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="resting, on-their-feet or stall-timelapse.")] = None,
    adapting: Annotated[bool, typer.Option("--adapt/--no-adapt")] = True,
) -> None:
    for name in only or [*(Path(clip).stem for clip in CLIPS), "stall-timelapse"]:
        (out / name).mkdir(parents=True, exist_ok=True)
        if name == "stall-timelapse":
            check_stalls(data / name, out / name, weights or ["behavior"], adapting)
        else:
            check_clip(data / "barn-video" / f"{name}.mp4", out / name, weights or ["behavior"], adapting)


if __name__ == "__main__":
    run_app(app)
