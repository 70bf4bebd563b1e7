"""`cbr-yolo train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cbr_yolo.cli import options
from cbr_yolo.cli.console import new_app, showing_progress

app = new_app("Train a tail locator or a scorer on your own cows.")
Viewpoint = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Where the camera is, for the model's card.")
]


@app.command()
def tail(
    data: options.Data,
    out: options.Out,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="improved-ssd, ssd300, or a YOLO such as yolov8n.")
    ] = "improved-ssd",
    score_classes: Annotated[
        bool, typer.Option("--score-classes", help="The paper's form: the class is the score.")
    ] = False,
    scratch: Annotated[
        bool, typer.Option("--scratch", help="Do not start from the shipped locator.")
    ] = False,
    epochs: options.Epochs = None,
    imgsz: options.Imgsz = None,
    scale: options.Scale = "1-5",
    device: options.Device = "cpu",
    wandb: options.Wandb = None,
) -> None:
    """A --locator, from boxes around tails."""
    from cbr_yolo.training.tail import train_tail

    with showing_progress() as progress:
        card = train_tail(
            data,
            out,
            method=method,
            score_classes=score_classes,
            scratch=scratch,
            epochs=epochs,
            side_px=imgsz,
            scale=scale,
            device=device,
            wandb=wandb,
            progress=progress,
        )
    figures = ", ".join(f"{name} {value:.3f}" for name, value in card.about["figures"].items())
    typer.echo(f"On {card.about['validated_on']}: {figures}.\nUse it with --locator {out}")


@app.command()
def scorer(
    data: options.Data,
    out: options.Out,
    method: options.Method = None,
    whole: options.Whole = False,
    locator: options.Locator = "tail",
    split: options.Split = None,
    repeats: options.Repeats = None,
    epochs: options.Epochs = None,
    imgsz: options.Imgsz = None,
    scale: options.Scale = "1-5",
    dates: options.Dates = None,
    viewpoint: Viewpoint = None,
    device: options.Device = "cpu",
    wandb: options.Wandb = None,
) -> None:
    """A --scorer for a color camera, from scored photos or crops."""
    run_training(family="scorer", **locals())


@app.command()
def depth(
    data: options.Data,
    out: options.Out,
    method: options.Method = None,
    camera: options.Camera = None,
    background: options.Background = None,
    split: options.Split = None,
    repeats: options.Repeats = None,
    epochs: options.Epochs = None,
    imgsz: options.Imgsz = None,
    scale: options.Scale = "1-5",
    dates: options.Dates = None,
    viewpoint: Viewpoint = None,
    device: options.Device = "cpu",
    wandb: options.Wandb = None,
) -> None:
    """A --scorer for a depth camera: hollowness, or the CNNs model1 to model8."""
    run_training(family="depth", **locals())


@app.command()
def contour(
    data: options.Data,
    out: options.Out,
    method: options.Method = None,
    inputs: Annotated[
        Literal["features", "predictors", "both"], typer.Option(help="What the saved scorer reads.")
    ] = "features",
    camera: options.Camera = None,
    background: options.Background = None,
    split: options.Split = None,
    repeats: options.Repeats = None,
    scale: options.Scale = "1-5",
    dates: options.Dates = None,
    viewpoint: Viewpoint = None,
    wandb: options.Wandb = None,
) -> None:
    """A --scorer by the contour method, from depth frames or a table of features."""
    run_training(family="contour", **locals())


def run_training(data: Path, out: Path, imgsz: int | None = None, **chosen: Any) -> None:
    """Call `train_scorer` with a command's options, and print its figures."""
    from cbr_yolo.training.scorers.run import train_scorer

    with showing_progress() as progress:
        trained = train_scorer(data, out, side_px=imgsz, progress=progress, **chosen)
    typer.echo("\n".join([*trained.evaluation.summary, f"Report: {trained.evaluation.report}"]))
    if trained.card:
        typer.echo(f"Use it with --scorer {out}")
