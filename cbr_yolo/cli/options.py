"""The options that several commands share, so that they are spelled alike."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Files, or folders of them.")]
Data = Annotated[
    Path, Argument(metavar="DATA", help="A table, folders named for scores, or a dataset of boxes.")
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write.")]
Weights = Annotated[str, Option(metavar="W", help="A shipped name, a .pt, or the folder of a model.")]
Locator = Annotated[
    str, Option(metavar="W", help="The folder of `train tail`, a YOLO's .pt, or the shipped one.")
]
Scorer = Annotated[str | None, Option(metavar="W", help="The folder of a trained scorer.")]
Device = Annotated[str, Option(metavar="NAME", help="cpu, cuda or cuda:N.")]
Start = Annotated[str | None, Option(metavar="TIME", help="When the recording began, in ISO 8601.")]
Timezone = Annotated[str | None, Option(metavar="ZONE", help="The farm's.  [default: this machine's]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Wandb = Annotated[str | None, Option(metavar="PROJECT", help="Also log to this Weights & Biases project.")]
Whole = Annotated[
    bool, Option("--whole", help="Each photo is the crop, as for a phone's photos from behind.")
]
Camera = Annotated[
    str | None, Option(metavar="LENS", help="A depth camera's preset, or a file of fx, fy, cx, cy.")
]
Background = Annotated[Path | None, Option(metavar="FILE", help="A depth frame of the empty scene.")]
Scale = Annotated[str, Option(metavar="1-5|1-9", help="The scale of the scores in the data.")]
Dates = Annotated[Literal["day-first", "month-first"] | None, Option(help="How to read 03/04/26.")]
Method = Annotated[str | None, Option(metavar="NAME", help="From cfg/scorers.yaml, or a YAML of your own.")]
Split = Annotated[
    Literal["folds", "replicates", "herds", "images"] | None, Option(help="How to hold cows out.")
]
Repeats = Annotated[
    int | None, Option(min=1, help="How many times to split.  [default: 1, or 10 replicates]")
]
Epochs = Annotated[int | None, Option(min=1, help="Passes over the training data.")]
Imgsz = Annotated[int | None, Option(min=64, max=2560, help="The longer side for the model, in pixels.")]
