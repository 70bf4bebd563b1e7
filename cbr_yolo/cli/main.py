"""The `cbr-yolo` command."""

import math
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cbr_yolo.cli import bcs, dataset, herd, research, train
from cbr_yolo.cli.console import announce, finish, new_app, run_app, showing_progress
from cbr_yolo.cli.options import Device, Imgsz, Inputs, Out, Scheduler, Start, Timezone, Weights
from cbr_yolo.errors import InputError

if TYPE_CHECKING:
    from cbr_yolo.behavior.result import BehaviorRun

app = new_app()
app.add_typer(research.app)
for name, group in (("bcs", bcs), ("herd", herd), ("train", train), ("dataset", dataset)):
    app.add_typer(group.app, name=name)


@app.callback()
def about() -> None:
    """Cattle behavior and body condition from ordinary farm cameras."""


@app.command()
def behavior(
    inputs: Inputs,
    out: Out,
    fps: Annotated[
        float | None,
        typer.Option(help="Frames to analyze each second.  [default: 2, or 1 a minute past a day]"),
    ] = None,
    every: Annotated[
        str | None, typer.Option(metavar="TIME", help="Or one frame every 10s, 5m, 1h...")
    ] = None,
    weights: Weights = "behavior",
    zones: Annotated[
        Path | None, typer.Option(metavar="FILE", help="YAML with `pen` and `feed` polygons.")
    ] = None,
    head_count: Annotated[
        int | None, typer.Option(min=1, help="Cows that should be in view, as a check.")
    ] = None,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Also write the footage with boxes drawn on.")
    ] = False,
    start: Start = None,
    timezone: Timezone = None,
    imgsz: Imgsz = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
) -> None:
    """Report how long cows stand, walk, eat and lie."""
    from cbr_yolo.behavior.run import analyze_behavior
    from cbr_yolo.media.clock import parse_duration, parse_start

    if fps is not None and (every or not fps > 0):
        raise InputError("--fps", "must be above zero, and cannot be combined with --every")
    with showing_progress() as progress:
        run = analyze_behavior(
            inputs,
            out,
            every_s=1 / fps if fps else parse_duration(every) if every else None,
            weights=weights,
            zones=zones,
            head_count=head_count,
            annotate=annotate,
            start=parse_start(start) if start else None,
            timezone=timezone,
            side_px=imgsz,
            device=device,
            scheduler=scheduler,
            progress=progress,
            announce=announce,
        )
    _summarize(run)
    finish(run.skipped)


def _summarize(run: "BehaviorRun", truth: dict[str, float] | None = None) -> None:
    shares = None if run.beyond_model else run.budget.shares
    for name, share in (shares or {}).items():
        known = f"   (in the scene: {truth[name]:.0%})" if truth else ""
        typer.echo(f"{name:<10}{share:>5.0%}{run.budget.mean_counts[name]:>6.1f} cows{known}")
    for note in run.notes:
        typer.echo(note)
    typer.echo(f"Report: {run.report}")


@app.command()
def watch(
    cameras: Annotated[Path, typer.Argument(metavar="CAMERAS.yaml", help="Each camera's name and address.")],
    out: Out,
    db: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also keep the herd's database up to date.")
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="Stop after 10m, 8h...")
    ] = None,
    timezone: Timezone = None,
    device: Device = "cpu",
) -> None:
    """Follow live cameras until stopped."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    from cbr_yolo.media.clock import parse_duration
    from cbr_yolo.monitor.watch import watch as watch_cameras

    seconds = parse_duration(duration) if duration else math.inf
    counts = watch_cameras(
        cameras, out, db=db, timezone=timezone, device=device, seconds=seconds, stop=stop, announce=announce
    )
    for camera, own in counts.items():
        typer.echo(f"{camera}: " + ", ".join(f"{count} {what}" for what, count in own.items()))


@app.command()
def adapt(
    inputs: Inputs,
    out: Out,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of clicked cows, or a YOLO dataset.")
    ] = None,
    weights: Weights = "behavior",
    minutes: Annotated[float, typer.Option(min=0.01, help="The most time to spend on the fast model.")] = 6.0,
    device: Device = "cpu",
) -> None:
    """Teach the model your cameras, from a click on each cow in a few frames."""
    from cbr_yolo.adapt.run import adapt_to_farm

    with showing_progress() as progress:
        result = adapt_to_farm(
            inputs,
            out,
            labels=labels,
            weights=weights,
            minutes=minutes,
            device=device,
            progress=progress,
            announce=announce,
        )
    typer.echo(result.summary)
    finish(result.skipped)


@app.command()
def demo(out: Out = Path("out/demo")) -> None:
    """Analyze a simulated pen and race with known answers."""
    from cbr_yolo.monitor.demo import run_demo, run_race_demo

    with showing_progress() as progress:
        run, truth = run_demo(out, progress)
        race, scores = run_race_demo(out / "bcs", progress)
    _summarize(run, truth)
    typer.echo(f"\nIn the race, the scores are {', '.join(f'{score:.2f}' for score in scores)}.")
    said = [f"{one.score.bcs:.2f}" if one.score.bcs else "unknown" for one in race.findings]
    typer.echo(f"The demo model says {', '.join(said)}.")
    bcs.summarize(race)


@app.command()
def export(
    weights: Annotated[str, typer.Argument(metavar="W", help="A .pt, or the folder of a `yolo train` run.")],
    out: Out,
    frames: Annotated[
        list[Path] | None, typer.Option(metavar="INPUT", help="Footage to quantize on.")
    ] = None,
) -> None:
    """Write a model folder that runs without torch."""
    from cbr_yolo.runtime.load import export_model

    card = export_model(weights, out, frames or [])
    typer.echo(f"Wrote a {card.precision} model. Use it with --weights {out}")


@app.command("weights")
def show_weights(
    name: Annotated[str, typer.Argument(help="behavior, tail, depth, cbr-yolo or cbr-yolo-fast.")],
) -> None:
    """Print the path of a shipped model: a .pt for a YOLO, and else its folder."""
    from cbr_yolo.paths import WEIGHTS
    from cbr_yolo.runtime.load import find_checkpoint

    typer.echo(WEIGHTS / name if name in ("tail", "depth") else find_checkpoint(name))


def main() -> None:
    """The entry point."""
    run_app(app)
