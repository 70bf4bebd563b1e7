"""`cbr-yolo evaluate`, `explain` and `benchmark`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cbr_yolo.cli import options
from cbr_yolo.cli.console import finish, new_app, showing_progress
from cbr_yolo.cli.train import run_training
from cbr_yolo.errors import InputError

app = new_app()


@app.command()
def evaluate(
    data: options.Data,
    out: options.Out,
    scorer: options.Scorer = None,
    method: options.Method = None,
    split: options.Split = None,
    repeats: options.Repeats = None,
    whole: options.Whole = False,
    locator: options.Locator = "tail",
    camera: options.Camera = None,
    background: options.Background = None,
    scale: options.Scale = "1-5",
    dates: options.Dates = None,
) -> None:
    """Measure a scorer, or cross-validate a method, against people's scores."""
    from cbr_yolo.bcs.evaluate import evaluate as evaluate_scores
    from cbr_yolo.training.scorers.recipes import family_for

    if scorer and (method or split or repeats):
        raise InputError("--scorer", "is already trained, so it takes no --method, --split or --repeats")
    shared = {"locator": locator, "camera": camera, "background": background, "scale": scale, "dates": dates}
    if not scorer and (family := family_for(data, method, scale, dates)):
        run_training(
            data,
            out,
            None,
            family=family,
            method=method,
            split=split,
            repeats=repeats,
            whole=whole,
            validate_only=True,
            **shared,
        )
        return
    with showing_progress() as progress:
        result = evaluate_scores(data, out, scorer=scorer, progress=progress, **shared)  # type: ignore[arg-type]
    typer.echo("\n".join([*result.summary, f"Report: {result.report}"]))


@app.command()
def explain(
    weights: Annotated[str, typer.Argument(metavar="W", help="A detector, a locator or a scorer.")],
    inputs: options.Inputs,
    out: options.Out,
    locator: options.Locator = "tail",
    camera: options.Camera = None,
) -> None:
    """Draw what a model looks at: Grad-CAM and feature maps."""
    from cbr_yolo.training.explain import explain as explain_files

    with showing_progress() as progress:
        skipped = explain_files(weights, inputs, out, locator=locator, camera=camera, progress=progress)
    typer.echo(f"Pictures: {out / 'explained'}")
    finish(skipped)


@app.command()
def benchmark(
    out: options.Out,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A dataset, or for scorers a table.")
    ] = None,
    suite: Literal["detectors", "ablations", "tail", "scorer", "depth"] = "detectors",
    models: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Only these. A model YAML may be named.")
    ] = None,
    listing: Annotated[
        Path | None, typer.Option("--list", metavar="FILE", help="In place of cfg/benchmark.yaml.")
    ] = None,
    cost_only: Annotated[
        bool, typer.Option("--cost-only", help="Sizes and latencies, with no data or training.")
    ] = False,
    epochs: options.Epochs = None,
    imgsz: options.Imgsz = None,
    batch: Annotated[int, typer.Option(min=2)] = 16,
    seeds: Annotated[int, typer.Option(min=1, help="Trainings of each detector.")] = 1,
    weather: Annotated[
        bool, typer.Option("--weather", help="Also train without weather, and test both in it.")
    ] = False,
    pretrained: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Start from MODEL.pt or MODEL.pth here.")
    ] = None,
    device: options.Device = "cpu",
    scheduler: options.Scheduler = None,
    wandb: options.Wandb = None,
) -> None:
    """Train and compare models under one protocol."""
    chosen = {**locals(), "models": [name.strip() for names in models or [] for name in names.split(",")]}
    from cbr_yolo.benchmark.run import run_benchmark

    with showing_progress() as progress:
        result = run_benchmark(side_px=chosen.pop("imgsz"), progress=progress, **chosen)
    typer.echo((out / "results.md").read_text(encoding="utf-8") + f"Report: {result.report}")
    if result.dashboard:
        typer.echo(f"Dashboard: {result.dashboard}")
    finish(result.failures)
