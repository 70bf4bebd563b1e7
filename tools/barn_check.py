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
from cbr_yolo.behavior.result import Section
from cbr_yolo.behavior.run import analyze_behavior
from cbr_yolo.cli.console import new_app, run_app
from cbr_yolo.data.behaviors import BEHAVIORS, LYING
from cbr_yolo.media.footage import spread
from cbr_yolo.media.video import Video
from cbr_yolo.media.writer import write_video
from cbr_yolo.runs.files import write_csv

app = new_app()
CLIPS = yaml.safe_load((Path(__file__).parent.parent / "datasets" / "barn-video.yaml").read_bytes())
HALF_S = 18
CLICKED = 10
DOWN = BEHAVIORS.index(LYING)


def analyze(inputs: Any, weights: str | Path, out: Path) -> Section:
    shutil.rmtree(out / "behavior", ignore_errors=True)
    return analyze_behavior(inputs, out / "behavior", weights=weights, every_s=0.2).sections[0]


def adapt(inputs: Any, out: Path, labels: Path | None = None) -> Path:
    began = time.monotonic()
    result = adapt_to_farm(inputs, out, labels=labels)
    typer.echo(
        f"  adapt: {time.monotonic() - began:.0f} s; before: {result.before}; after: {result.after}; "
        f"the fast model's agreement: {result.agreement}"
    )
    return out


def clip_figures(section: Section, cows: list[dict[str, Any]], from_s: float) -> str:
    timeline = section.timelines[0]
    times_s = timeline.observation.times_s
    lying = sum(cow["lying"] for cow in cows)
    wanted = times_s >= from_s
    off, down = np.abs(timeline.cows[wanted] - len(cows)), timeline.counts[wanted, DOWN]
    rises_s = [
        round(float(bout.end_s), 1)
        for bout in timeline.bouts
        if bout.label == DOWN and bout.end_s < times_s[-1]
    ]
    return (
        f"count within 1 {np.mean(off <= 1):.0%}, exact {np.mean(off == 0):.0%}; "
        f"lying exact {np.mean(down == lying):.0%}; {len(np.unique(timeline.sightings['track']))} tracks; "
        f"lying bouts end early at {rises_s} s; fails the check: {section.beyond_model}"
    )


def check_clip(video: Path, out: Path, models: list[str], adapting: bool) -> None:
    cows = CLIPS[video.name]
    typer.echo(f"{video.name}: {len(cows)} cows, {sum(cow['lying'] for cow in cows)} lying")
    for weights in models:
        typer.echo(f"  {weights}: {clip_figures(analyze(video, weights, out), cows, 0)}")
    if adapting:
        half = ((time_s, image) for time_s, image in Video(video).sample(0.1, 640) if time_s < HALF_S)
        write_video(out / "first-half.mp4", half, 10)
        section = analyze(video, adapt(out / "first-half.mp4", out / "adapted"), out)
        typer.echo(f"  adapted, second half: {clip_figures(section, cows, HALF_S)}")


def check_stalls(folder: Path, out: Path, models: list[str], adapting: bool) -> None:
    cows = defaultdict(list)
    for row in csv.DictReader((folder / "cows.csv").read_text().splitlines()):
        if row["x"]:
            cows[Path(row["file"]).name].append((row["x"], row["y"], row["behavior"]))
    even, odd = (
        [p for p in sorted((folder / "images").iterdir()) if int(p.name[11:13]) % 2 == parity]
        for parity in (0, 1)
    )
    count = np.array([len(cows[photo.name]) for photo in odd])
    lying = np.array([sum(behavior == LYING for *_, behavior in cows[photo.name]) for photo in odd])
    typer.echo(
        f"stall-timelapse: {len(odd)} stills of odd hours. The commonest count is exact in "
        f"{np.bincount(count).max() / len(odd):.0%}, and the commonest lying count in "
        f"{np.bincount(lying).max() / len(odd):.0%}"
    )

    def report(name: str, weights: str | Path) -> None:
        section = analyze(odd, weights, out)
        counts = np.concatenate([timeline.counts for timeline in section.timelines])
        typer.echo(
            f"  {name}: count exact {np.mean(counts.sum(1) == count):.0%}; "
            f"lying exact {np.mean(counts[:, DOWN] == lying):.0%}; "
            f"lying time {counts[:, DOWN].sum() / lying.sum() - 1:+.0%}; "
            f"fails the check: {section.beyond_model}"
        )

    for weights in models:
        report(weights, weights)
    if adapting:
        clicks = [
            (photo.resolve(), *cow)
            for photo in spread(even, CLICKED)
            for cow in cows[photo.name] or [(None,) * 3]
        ]
        write_csv(out / "cows.csv", ("file", "x", "y", "behavior"), clicks)
        report(f"taught on {CLICKED} stills", adapt(even, out / "adapted", out / "cows.csv"))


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
