"""The `cbr-yolo` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cbr_yolo.cli.console import finish, new_app, run_app, showing_progress
from cbr_yolo.errors import InputError

if TYPE_CHECKING:
    from cbr_yolo.behavior.result import BehaviorRun

app = new_app()

Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Videos, photos or folders of them.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
Weights = Annotated[str, typer.Option(metavar="W", help="A shipped name, a .pt, or the folder of a model.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="cpu, cuda or cuda:N.")]


@app.callback()
def about() -> None:
    """Cattle behavior from ordinary farm cameras."""


@app.command()
def behavior(
    inputs: Inputs,
    out: Out,
    fps: Annotated[float | None, typer.Option(help="Frames to analyze each second.  [default: 2]")] = None,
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
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the recording began, in ISO 8601.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The farm's.  [default: this machine's]")
    ] = None,
    imgsz: Annotated[
        int | None, typer.Option(min=64, max=2560, help="Longer side for the model.  [default: as trained]")
    ] = None,
    device: Device = "cpu",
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
            progress=progress,
        )
    _summarize(run)
    finish(run.skipped)


def _summarize(run: "BehaviorRun", truth: dict[str, float] | None = None) -> None:
    for name, share in (run.budget.shares or {}).items():
        known = f"   (in the scene: {truth[name]:.0%})" if truth else ""
        typer.echo(f"{name:<10}{share:>5.0%}{run.budget.mean_counts[name]:>6.1f} cows{known}")
    for note in run.notes:
        typer.echo(note)
    typer.echo(f"Report: {run.report}")


@app.command()
def adapt(
    inputs: Inputs,
    out: Out,
    labels: Annotated[
        Path | None, typer.Option(metavar="DATASET", help="Corrected frames, as a YOLO dataset.")
    ] = None,
    weights: Weights = "behavior",
    minutes: Annotated[float, typer.Option(min=0.01, help="The most time to spend on fine-tuning.")] = 6.0,
    device: Device = "cpu",
) -> None:
    """Fit the model to your cameras, with no labelling."""
    from cbr_yolo.adapt.run import adapt_to_farm

    with showing_progress() as progress:
        result = adapt_to_farm(
            inputs, out, labels=labels, weights=weights, minutes=minutes, device=device, progress=progress
        )
    typer.echo(result.summary)
    finish(result.skipped)


@app.command()
def demo(out: Out = Path("out/demo")) -> None:
    """Analyze a simulated pen with known answers."""
    from cbr_yolo.monitor.demo import run_demo

    with showing_progress() as progress:
        run, truth = run_demo(out, progress)
    _summarize(run, truth)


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
def show_weights(name: Annotated[str, typer.Argument(help="behavior, cbr-yolo or cbr-yolo-fast.")]) -> None:
    """Print the path of a shipped model's .pt."""
    from cbr_yolo.runtime.load import find_checkpoint

    typer.echo(find_checkpoint(name))


def main() -> None:
    """The entry point."""
    run_app(app)
