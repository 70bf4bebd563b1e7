"""The `weather-synth` command."""

from pathlib import Path
from typing import Annotated

import typer

from cbr_yolo.cli.console import finish, new_app, run_app, showing_progress

app = new_app()


@app.command(no_args_is_help=True)
def weather(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A photo, a folder, or a YOLO dataset or its YAML.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the copy.")],
    kind: Annotated[
        list[str] | None, typer.Option(help="fog, rain, snow, dust, low_light or glare.  [default: all]")
    ] = None,
    strength: Annotated[float | None, typer.Option(min=0, max=1, help="[default: random]")] = None,
    share: Annotated[float, typer.Option(min=0, max=1, help="The share of the photos to weather.")] = 1.0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write a weathered copy. In a dataset only the training photos change, and labels are kept."""
    from cbr_yolo.data.weathering import weather_copy

    with showing_progress() as progress:
        count, skipped = weather_copy(
            source, out, kinds=kind or (), strength=strength, share=share, seed=seed, progress=progress
        )
    typer.echo(f"Weathered {count} photos into {out}")
    finish(skipped)


def main() -> None:
    """The entry point."""
    run_app(app)
