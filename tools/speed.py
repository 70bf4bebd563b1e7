"""Time and peak memory, beside the peers, in one run: python tools/speed.py [SUITE...]

Rivals take turns, and each figure is a median. Read the ratios: the times belong to one machine.
The peers have random weights, so they find nothing and skip post-processing that ours pays for.
"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from cbr_yolo.cli.console import new_app, run_app
from cbr_yolo.offline import stay_offline

stay_offline()

from speed_farm import adapt, archive, bcs, behavior, herd, stills, wide
from speed_research import detectors, ssd, trainers, training, weather

app = new_app()
SUITES = {
    suite.__name__: suite
    for suite in (
        behavior,
        archive,
        wide,
        bcs,
        herd,
        detectors,
        ssd,
        training,
        trainers,
        weather,
        stills,
        adapt,
    )
}


@app.command()
def main(
    suites: Annotated[list[str] | None, typer.Argument(help=f"Any of: {', '.join(SUITES)}.")] = None,
    video: Annotated[
        Path | None, typer.Option(help="Your own 30 fps recording, in place of the simulated.")
    ] = None,
) -> None:
    for name in suites or SUITES:
        with tempfile.TemporaryDirectory() as work:
            SUITES[name](Path(work), video)


if __name__ == "__main__":
    run_app(app)
