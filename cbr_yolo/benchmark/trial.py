"""Train and score one detector with one seed, under the protocol that every model shares."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cbr_yolo.benchmark.ablations import compose
from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.labelled import Labelled
from cbr_yolo.errors import reading
from cbr_yolo.media.footage import spread
from cbr_yolo.metrics.boxes import average_precision, box_confusion, detection_report
from cbr_yolo.progress import Progress, silent
from cbr_yolo.report.drawing import save_sheet
from cbr_yolo.runs.files import write_json
from cbr_yolo.runtime.card import CARD
from cbr_yolo.runtime.load import load_detector
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.dashboard import dashboard_run
from cbr_yolo.training.detectors import Config, build_detector, objective_for, save_detector, start_from
from cbr_yolo.training.export import read_checkpoint
from cbr_yolo.training.loop import Schedule, fit
from cbr_yolo.training.photos import Photos
from weather_synth import random_weather

RESULT, SHEET, STATE, LOSSES = "result.json", "predictions.jpg", "training.state", "losses.json"
SHOWN = 4
LEAST = 0.002
WEATHER_SHARE = 0.5


@dataclass(frozen=True)
class Protocol:
    """Muon for kernels and AdamW for the rest, with a warm-up and a cosine decay.

    `pretrained` is a folder.
    """

    side_px: int = 640
    epochs: int = 100
    batch: int = 16
    learning_rate: float = 0.003
    pretrained: str | None = None


def config_of(entry: dict[str, Any]) -> Config:
    """What `build_detector` takes."""
    return compose(entry["parts"]) if "parts" in entry else entry["config"]


@dataclass(frozen=True)
class Trial:
    """It pickles, so it can run on a cluster that sees the same files."""

    name: str
    entry: dict[str, Any]
    seed: int
    weather: bool
    protocol: Protocol
    names: list[str]
    train: list[Labelled]
    test: list[Labelled]
    folder: Path
    robustness: bool = False
    device: str = "cpu"
    wandb: str | None = None

    def __call__(self, progress: Progress = silent) -> dict[str, Any]:
        """Does only what its folder does not hold yet."""
        photos = Photos(self.test, self.names, self.protocol.side_px)
        if not (self.folder / RESULT).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with dashboard_run(
                self.wandb, self.folder.name, {"model": self.name, **asdict(self.protocol)}, self.folder
            ) as run:
                if not (self.folder / CARD).exists():
                    self._train(run.watching(progress), run.losses)
                result = self._score(photos)
                run.report(result["figures"], {"predictions": self.folder / SHEET}, self.folder)
            write_json(self.folder / RESULT, result)
            (self.folder / STATE).unlink(missing_ok=True)
        result = json.loads((self.folder / RESULT).read_bytes())
        if self.robustness and "robustness" not in result:
            write_json(
                self.folder / RESULT,
                result := {**result, "robustness": self._in_bad_weather(photos, progress)},
            )
        return {
            **result,
            "losses": json.loads((self.folder / LOSSES).read_bytes()),
            "seed": self.seed,
            "weather": self.weather,
        }

    def _train(self, progress: Progress, losses: list[float]) -> None:
        torch.manual_seed(self.seed)
        rules = self.protocol
        model = build_detector(config_of(self.entry), self.names, rules.side_px)
        about = {"protocol": asdict(rules)}
        for file in Path(rules.pretrained).glob(f"{self.name}.pt*") if rules.pretrained else []:
            with reading(file, RuntimeError):
                tensors = (
                    read_checkpoint(file).state_dict()
                    if file.suffix == ".pt"
                    else torch.load(file, "cpu", weights_only=True)
                )
            about["protocol"]["pretrained_share"] = start_from(model, tensors)

        def change(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            image = as_recorded(image, 0, rng)
            return random_weather(image, seed=rng) if self.weather and rng.random() < WEATHER_SHARE else image

        # Cut from larger copies, so that zooming in adds detail.
        batches = Photos(self.train, self.names, rules.side_px * 3 // 2).batches(
            rules.side_px, (0.45, 1.1), 0.07, change
        )
        steps = -(-rules.epochs * len(self.train) // rules.batch)
        schedule = Schedule(steps, rules.batch, rules.learning_rate, seed=self.seed, orthogonal=True)
        fit(
            objective_for(model, self.device),
            batches,
            schedule,
            self.folder / STATE,
            self.device,
            0,
            progress,
            losses,
        )
        write_json(
            self.folder / LOSSES,
            [float(part.mean()) for part in np.array_split(losses, min(len(losses), 100))],
        )
        save_detector(model, self.folder, self.name, self.names, rules.side_px, about)

    def _score(self, photos: Photos) -> dict[str, Any]:
        detector = load_detector(self.folder)
        truths = [(picture.boxes, picture.classes) for picture in photos]
        found = [detector(picture.image, LEAST) for picture in photos]
        shown = [
            (photos[i].image, found[i].sure().scaled(1 / frame_box(photos[i].image)), self.name)
            for i in spread(range(len(photos)), SHOWN)
        ]
        save_sheet(self.folder / SHEET, shown, self.names, SHOWN)
        return {
            **detection_report(found, truths, self.names),
            "confusion": box_confusion(found, truths, len(self.names)).tolist(),
            "pretrained": detector.card.about["protocol"].get("pretrained_share", 0) > 0,
        }

    def _in_bad_weather(self, photos: Photos, progress: Progress) -> list[list[Any]]:
        from cbr_yolo.benchmark.corruptions import corrupted

        detector, truths, rows = load_detector(self.folder), [(one.boxes, one.classes) for one in photos], []
        for *condition, images in corrupted([picture.image for picture in photos]):
            progress("Testing in bad weather", 0, None)
            rows.append(
                [
                    *condition,
                    average_precision([detector(image, LEAST) for image in images], truths, self.names)[
                        "map50"
                    ],
                ]
            )
        return rows
