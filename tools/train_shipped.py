"""Reproduce the shipped models, with their cards: python tools/train_shipped.py DATA.yaml --out DIR

It resumes, and skips each stage that is done. The folders under DIR/weights are the ones that ship.
"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
import yaml

from cbr_yolo.cli.console import new_app, run_app, showing_progress
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.yolo import YoloDataset, read_dataset
from cbr_yolo.errors import InputError
from cbr_yolo.media.footage import spread
from cbr_yolo.media.photos import read_photo
from cbr_yolo.nn.center_head import CenterHead
from cbr_yolo.paths import CFG
from cbr_yolo.runtime.card import ACCURATE, CHECKPOINT, ENCODER, ModelCard
from cbr_yolo.runtime.detector import Detector, YoloDetector
from cbr_yolo.runtime.load import DEFAULT, load_detector
from cbr_yolo.runtime.scoring import score_detector
from cbr_yolo.training.barns import Style
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.cutouts import cut_out_cows
from cbr_yolo.training.encoder import FEATURE_CHANNELS
from cbr_yolo.training.export import read_checkpoint
from cbr_yolo.training.heads import write_accurate
from cbr_yolo.training.loop import Schedule
from cbr_yolo.training.package import package_model
from cbr_yolo.training.scenes import Scenes, prepare_scenes
from cbr_yolo.training.shipped_accurate import HeadStage, add_probe, encode_scenes, train_head, write_encoder
from cbr_yolo.training.shipped_yolo import Stage, new_yolo, train_yolo
from cbr_yolo.training.torch_engine import TorchEngine

app = new_app()
SHIPPED = yaml.safe_load((CFG / "shipped.yaml").read_bytes())


@app.command()
def main(
    data: Path,
    out: Annotated[Path, typer.Option()],
    only: Annotated[list[str] | None, typer.Option(help=f"Any of: {', '.join(SHIPPED['models'])}.")] = None,
    device: str = "cpu",
) -> None:
    dataset = read_dataset(data)
    if dataset.names != list(BEHAVIORS):
        raise InputError(data, f"the classes must be {', '.join(BEHAVIORS)}, in that order")
    if not (out / "cutouts").exists():
        cut_out_cows(dataset.splits["train"], len(BEHAVIORS), out / "cutting", device)
        (out / "cutting").rename(out / "cutouts")
    scenes = prepare_scenes(dataset, out / "cutouts")
    for name in only or SHIPPED["models"]:
        about = {**SHIPPED["about"], **SHIPPED["models"][name]}
        train = accurate if name == DEFAULT else yolo
        card, runs = train(name, about, dataset, scenes, out, device)
        card.about["figures"] = {
            f"{split}_{run}": {
                key: round(value, 3) for key, value in score_detector(model, dataset.splits[split]).items()
            }
            for split in ("val", "test")
            for run, model in runs.items()
        }
        card.write(out / "weights" / name)
        typer.echo(f"{name}: {card.precision}, {card.about['figures']}")


def accurate(
    name: str, about: dict[str, Any], dataset: YoloDataset, scenes: Scenes, out: Path, device: str
) -> tuple[ModelCard, dict[str, Detector]]:
    work, folder = out / name, out / "weights" / name
    torch.manual_seed(0)
    head = CenterHead(FEATURE_CHANNELS, len(BEHAVIORS))
    for number, settings in enumerate(about["recipe"]["stages"], start=1):
        stage = HeadStage(Schedule(**settings["schedule"]), settings["pictures"])
        styled, own = scenes.styled(Style(**settings.get("style", {}))), work / f"stage-{number}"
        if not (work / ENCODER).exists():
            write_encoder(stage, styled, work / ENCODER)
        with showing_progress() as progress:
            examples = encode_scenes(stage, styled, work / ENCODER, own / "features", progress)
            train_head(head, stage.schedule, examples, own / "training.state", device, progress)
    add_probe(head, examples)
    side_px, threshold = about.pop("side_px"), about.pop("threshold")
    card = ModelCard(
        "cbr-yolo-accurate", list(BEHAVIORS), side_px, [], "int8", "", about, ACCURATE, threshold
    )
    return write_accurate(head, work / ENCODER, card, folder), {"as_shipped": load_detector(folder)}


def yolo(
    name: str, about: dict[str, Any], dataset: YoloDataset, scenes: Scenes, out: Path, device: str
) -> tuple[ModelCard, dict[str, Detector]]:
    recipe, folder = about["recipe"], out / "weights" / name
    model = new_yolo(f"{name}.yaml", recipe.get("backbone"))
    for number, settings in enumerate(recipe["stages"], start=1):
        checkpoint = out / name / f"stage-{number}" / CHECKPOINT
        if not checkpoint.exists():
            stage = Stage(**{**settings, "schedule": Schedule(**settings["schedule"])})
            with showing_progress() as progress:
                train_yolo(model, stage, scenes, checkpoint.parent, device, progress)
        model = read_checkpoint(checkpoint)
    # The int8 ranges must also hold for gray, dark and burnt-out frames.
    rng = np.random.default_rng(0)
    frames = [as_recorded(read_photo(photo), 0.5, rng) for photo in spread(dataset.splits["train"], 300)]
    card = package_model(checkpoint, folder, frames, name, about)
    unquantized = YoloDetector(card, TorchEngine(checkpoint, "cpu"))
    return card, {"as_shipped": load_detector(folder), "float32": unquantized}


if __name__ == "__main__":
    run_app(app)
