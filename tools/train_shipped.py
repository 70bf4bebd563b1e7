"""Reproduce the shipped models, with their cards: python tools/train_shipped.py DATA.yaml --out DIR

It resumes, and skips each stage that is done. The folders under DIR/weights are the ones that ship.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
import yaml

from cbr_yolo.cli.console import new_app, run_app, showing_progress
from cbr_yolo.cores import core_count
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.yolo import YoloDataset, read_dataset
from cbr_yolo.errors import InputError
from cbr_yolo.media.footage import spread
from cbr_yolo.media.photos import read_photo
from cbr_yolo.paths import CFG
from cbr_yolo.runtime.card import CHECKPOINT, ModelCard, file_hash
from cbr_yolo.runtime.detector import YoloDetector
from cbr_yolo.runtime.load import load_detector
from cbr_yolo.runtime.scoring import score_detector
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.cutouts import cut_out_cows
from cbr_yolo.training.features import Features
from cbr_yolo.training.finder import SIDE_PX
from cbr_yolo.training.loop import Schedule
from cbr_yolo.training.mosaic import Picture, read_picture
from cbr_yolo.training.package import package_model
from cbr_yolo.training.probe import NO_COW, describe, fit_probe
from cbr_yolo.training.shipped import Recipe, prepare_scenes, train_behavior_model
from cbr_yolo.training.teacher import PROBE
from cbr_yolo.training.torch_engine import TorchEngine

app = new_app()
SHIPPED = yaml.safe_load((CFG / "shipped.yaml").read_bytes())


@app.command()
def main(
    data: Path,
    out: Annotated[Path, typer.Option()],
    only: Annotated[list[str] | None, typer.Option(help="cbr-yolo-fast, cbr-yolo or teacher.")] = None,
    device: str = "cpu",
) -> None:
    dataset = read_dataset(data)
    if dataset.names != list(BEHAVIORS):
        raise InputError(data, f"the classes must be {', '.join(BEHAVIORS)}, in that order")
    if not (out / "cutouts").exists():
        cut_out_cows(dataset.splits["train"], len(BEHAVIORS), out / "cutting", device)
        (out / "cutting").rename(out / "cutouts")
    for name in only or [*SHIPPED["recipes"], "teacher"]:
        card = teacher(dataset, out, device) if name == "teacher" else detector(name, dataset, out, device)
        card.write(out / "weights" / name)
        typer.echo(f"{name}: {card.precision}, {card.about['figures']}")


def detector(name: str, dataset: YoloDataset, out: Path, device: str) -> ModelCard:
    settings = SHIPPED["recipes"][name]
    recipe = Recipe(**{**settings, "config": f"{name}.yaml", "schedule": Schedule(**settings["schedule"])})
    checkpoint, folder = out / name / CHECKPOINT, out / "weights" / name
    if not checkpoint.exists():
        with showing_progress() as progress:
            workers = 0 if device == "cpu" else core_count() - 1
            train_behavior_model(
                recipe, dataset, out / "cutouts", checkpoint.parent, device, workers, progress
            )
    # The int8 ranges must also hold for gray, dark and burnt-out frames.
    rng = np.random.default_rng(0)
    frames = [as_recorded(read_photo(photo), 0.5, rng) for photo in spread(dataset.splits["train"], 300)]
    card = package_model(checkpoint, folder, frames, name, {**SHIPPED["about"], "recipe": asdict(recipe)})
    runs = {
        "as_shipped": load_detector(folder),
        "float32": YoloDetector(card, TorchEngine(checkpoint, "cpu")),
    }
    card.about["recipe"]["schedule"].pop("minutes")
    card.about["figures"] = {
        f"{split}_{run}": {
            key: round(value, 3) for key, value in score_detector(model, dataset.splits[split]).items()
        }
        for split in ("val", "test")
        for run, model in runs.items()
    }
    return card


def teacher(dataset: YoloDataset, out: Path, device: str) -> ModelCard:
    rng, features, file = np.random.default_rng(0), Features(device), out / "weights" / "teacher" / PROBE
    pictures, barns = prepare_scenes(dataset, out / "cutouts", drawn_cows=1000, workers=core_count())
    scenes = (barns.draw(Recipe.size, rng) for _ in range(800))
    pictures += [Picture(as_recorded(scene.image, 1, rng), scene.boxes, scene.classes) for scene in scenes]
    val, test = (
        describe((read_picture(p, len(BEHAVIORS)) for p in dataset.splits[s]), features, rng)
        for s in ("val", "test")
    )
    probe = fit_probe(describe(pictures, features, rng), val, file)
    rows, classes = (part[test[1] != NO_COW] for part in test)
    figures: dict[str, Any] = {
        "test_crops_right": round(probe.score(rows, classes), 3),
        "always_the_commonest_class": round(float(np.bincount(classes).max() / len(classes)), 3),
    }
    about = {**SHIPPED["about"], **SHIPPED["teacher"], "figures": figures}
    return ModelCard("teacher", list(BEHAVIORS), SIDE_PX, [], "float", file_hash(file), about)


if __name__ == "__main__":
    run_app(app)
