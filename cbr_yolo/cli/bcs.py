"""`cbr-yolo bcs`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from cbr_yolo.cli import options
from cbr_yolo.cli.console import finish, new_app, showing_progress

if TYPE_CHECKING:
    from cbr_yolo.bcs.findings import BcsRun

app = new_app("Score body condition from video, photos or depth frames.")


@app.command()
def video(
    inputs: options.Inputs,
    out: options.Out,
    locator: options.Locator = "tail",
    scorer: options.Scorer = None,
    start: options.Start = None,
    timezone: options.Timezone = None,
    device: options.Device = "cpu",
) -> None:
    """One score for each cow that passes under the camera."""
    from cbr_yolo.bcs.video import score_video
    from cbr_yolo.media.clock import parse_start

    began = parse_start(start) if start else None
    with showing_progress() as progress:
        run = score_video(
            inputs,
            out,
            locator=locator,
            scorer=scorer,
            start=began,
            timezone=timezone,
            device=device,
            progress=progress,
        )
    summarize(run)


@app.command()
def images(
    inputs: options.Inputs,
    out: options.Out,
    locator: options.Locator = "tail",
    scorer: options.Scorer = None,
    whole: options.Whole = False,
    timezone: options.Timezone = None,
    device: options.Device = "cpu",
) -> None:
    """One score for each cow in each photo."""
    from cbr_yolo.bcs.images import score_images

    with showing_progress() as progress:
        run = score_images(
            inputs,
            out,
            locator=locator,
            scorer=scorer,
            whole=whole,
            timezone=timezone,
            device=device,
            progress=progress,
        )
    summarize(run)


@app.command()
def depth(
    inputs: options.Inputs,
    out: options.Out,
    scorer: Annotated[
        str, typer.Option(metavar="W", help="The folder of `train depth` or `train contour`.")
    ] = "depth",
    camera: options.Camera = None,
    background: options.Background = None,
    timezone: options.Timezone = None,
) -> None:
    """One score for each depth frame, and for each pass if the frames are timed."""
    from cbr_yolo.bcs.depth.run import score_depth

    with showing_progress() as progress:
        run = score_depth(
            inputs,
            out,
            scorer=scorer,
            camera=camera,
            background=background,
            timezone=timezone,
            progress=progress,
        )
    summarize(run)


def summarize(run: "BcsRun") -> None:
    """Print what was found, and exit with 1 if a file was skipped."""
    counts = Counter(found.score.status for found in run.findings)
    for status, count in counts.most_common():
        typer.echo(f"{count:>6}  {status}")
    typer.echo(f"{len(run.findings):>6}  in all")
    typer.echo("\n".join([*run.notes, f"Report: {run.report}"]))
    finish(run.skipped)
