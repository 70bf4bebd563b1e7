"""`cbr-yolo dataset`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cbr_yolo.cli import options
from cbr_yolo.cli.console import finish, new_app, showing_progress

app = new_app("Check, split and convert datasets, and take frames from video.")
Dataset = Annotated[Path, typer.Argument(metavar="INPUT", help="A YOLO, Pascal VOC, CVAT or COCO dataset.")]
To = Annotated[Literal["yolo", "voc", "coco"], typer.Option(help="The format to write.")]


@app.command()
def check(
    data: Dataset,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write faults.csv here.")] = None,
) -> None:
    """Find unreadable photos, bad boxes, empty classes and leaks between splits."""
    from cbr_yolo.data.checking import check_dataset
    from cbr_yolo.runs.files import write_csv

    with showing_progress() as progress:
        checked = check_dataset(data, progress)
    for split, counts in checked.counts.items():
        typer.echo(
            f"{split}: {counts['']} photos"
            + "".join(f", {counts[name]} {name}" for name in checked.dataset.names)
        )
    if out:
        write_csv(
            out / "faults.csv", ("file", "cause"), ((fault.subject, fault.cause) for fault in checked.faults)
        )
    typer.echo(f"{len(checked.faults)} faults.")
    finish(checked.faults)


@app.command()
def split(data: Dataset, out: options.Out, to: To = "yolo", seed: int = 0) -> None:
    """Split 8:1:1, keeping each video and each set of look-alikes on one side."""
    from cbr_yolo.data.converting import split_dataset

    with showing_progress() as progress:
        skipped = split_dataset(data, out, to=to, seed=seed, progress=progress)
    typer.echo(f"Dataset: {out}")
    finish(skipped)


@app.command()
def convert(data: Dataset, out: options.Out, to: To = "yolo") -> None:
    """Write a copy in another format."""
    from cbr_yolo.data.converting import convert_dataset

    with showing_progress() as progress:
        skipped = convert_dataset(data, out, to=to, progress=progress)
    typer.echo(f"Dataset: {out}")
    finish(skipped)


@app.command()
def frames(
    inputs: options.Inputs, out: options.Out, every: Annotated[str, typer.Option(metavar="TIME")] = "10s"
) -> None:
    """Save frames to label."""
    from cbr_yolo.data.converting import extract_frames
    from cbr_yolo.media.clock import parse_duration
    from cbr_yolo.media.files import VIDEO_SUFFIXES
    from cbr_yolo.runs.inputs import find_footage

    with showing_progress() as progress:
        skipped = extract_frames(find_footage(inputs, VIDEO_SUFFIXES), out, parse_duration(every), progress)
    typer.echo(f"Frames: {out}")
    finish(skipped)
