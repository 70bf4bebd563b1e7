"""The suites of speed.py for models, training and evaluation."""

import functools
import subprocess
import sys
from pathlib import Path

import albumentations
import numpy as np
import torch
import typer
import yaml
from racing import (
    peer,
    photos,
    race_calls,
    race_commands,
    scene,
    scored_depth,
    scored_photos,
)
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

from cbr_yolo.benchmark.corruptions import their_weather
from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.media.photos import fit_to
from cbr_yolo.paths import CFG, WEIGHTS
from cbr_yolo.runtime.card import ModelCard
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.runtime.detector import YoloDetector, pad_to_stride
from cbr_yolo.runtime.load import load_detector
from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.training.detectors import build_detector, save_detector
from cbr_yolo.training.export import quantize, to_onnx
from weather_synth import WEATHERS


def detectors(work: Path, video: Path | None) -> None:
    image = fit_to(next(DEMO_PEN.frames(1))[1], 640)
    models = {}
    for name in ("yolov8n", "yolo11n", "yolo26n"):
        model = DetectionModel(f"{name}.yaml", nc=len(BEHAVIORS), verbose=False)
        with torch.no_grad():  # without real statistics, random layers fade to zero and int8 has no range
            for _ in range(100):
                model(torch.rand(2, 3, 64, 64))
        graph = work / f"{name}.onnx"
        graph.write_bytes(quantize(to_onnx(model.eval()), [pad_to_stride(image, 32)]).SerializeToString())
        models[f"{name}, int8"] = YoloDetector(
            ModelCard(name, list(BEHAVIORS), 640, [8, 16, 32], "int8", ""), CpuEngine(graph)
        )
    ours = [load_detector(name) for name in ("cbr-yolo", "cbr-yolo-fast")]
    stock = YOLO(peer("yolov8n", work))
    calls = {"yolov8n, as `yolo predict` runs it": lambda: stock.predict(image, verbose=False)}
    for name, detector in {**models, **{f"{d.card.name}, {d.card.precision}": d for d in ours}}.items():
        calls[name] = functools.partial(detector, image)
    race_calls("One 384x640 frame, from pixels to boxes", calls)


def training(work: Path, video: Path | None) -> None:
    """Images a second in the second epoch, which leaves out start-up and validation."""
    folder = photos(work, 160, (640, 480))
    (folder.parent / "data.yaml").write_text(
        yaml.safe_dump({"train": "images", "val": "images", "names": list(BEHAVIORS)})
    )
    script = """
import sys, time
from ultralytics import YOLO
model, marks = YOLO(sys.argv[1]), []
for event in ("on_train_epoch_start", "on_train_epoch_end"):
    model.add_callback(event, lambda trainer: marks.append(time.perf_counter()))
model.add_callback("on_train_epoch_end", lambda t: t.epoch and sys.exit(print(160 / (marks[3] - marks[2]))))
model.train(data=sys.argv[2], imgsz=320, val=False, plots=False, optimizer="SGD", project=sys.argv[3])
"""
    for name in ("cbr-yolo", "cbr-yolo-fast"):
        rates = []
        for fast_cpu in (False, True):
            config = work / "model.yaml"
            config.write_text(
                yaml.safe_dump({**yaml.safe_load((CFG / f"{name}.yaml").read_bytes()), "fast_cpu": fast_cpu})
            )
            line = [sys.executable, "-c", script, config, folder.parent / "data.yaml", work]
            rates.append(
                float(subprocess.check_output(list(map(str, line)), stderr=subprocess.DEVNULL).split()[-1])
            )
        stock, ours = rates
        typer.echo(
            f"\nTraining {name} at 320 px: stock {stock:.1f}, ours {ours:.1f} images/s, {ours / stock:.2f}x"
        )


def weather(work: Path, video: Path | None) -> None:
    nearest = {
        **{name: their_weather(name, 0.6) for name in ("fog", "rain", "snow")},
        "dust": albumentations.Spatter(mode="mud", p=1),
        "low_light": albumentations.Compose(
            [albumentations.RandomGamma((150, 200), p=1), albumentations.GaussNoise(p=1)]
        ),
        "glare": albumentations.RandomSunFlare(p=1),
    }
    for size, rounds in (((640, 480), 2), ((1280, 720), 1)):
        image = next(scene(1, size, 1))[1]
        for name, effect in WEATHERS.items():
            calls = {
                "Albumentations' nearest": functools.partial(nearest[name], image=image),
                "ours": functools.partial(effect, image, 0.6, None),
            }
            race_calls(f"{name} on {size[0]}x{size[1]}", calls, rounds)
    for count in (10, 300):
        race_commands(
            f"{count} photos of 1080p",
            {"weather-synth": ["weather-synth", photos(work, count, (1920, 1080)), "--out", "o"]},
            1,
        )


def ssd(work: Path, video: Path | None) -> None:
    save_detector(build_detector("ssd300", ["tail"], 300), work, "ssd300", ["tail"], 300, {})
    engines = {"SSD300-VGG16": (work, 300), "the improved SSD": (WEIGHTS / "tail", 448)}
    calls = {
        name: functools.partial(CpuEngine(folder / "model.onnx"), np.zeros((side, side, 3), np.uint8))
        for name, (folder, side) in engines.items()
    }
    race_calls("One picture through the network, in float32", calls, 3)


def trainers(work: Path, video: Path | None) -> None:
    for count in (20, 200):
        color, depth = scored_photos(work, count), scored_depth(work, count)
        lines: dict[str, list[object]] = {
            "train scorer": ["train", "scorer", color],
            "train depth": ["train", "depth", depth],
            "train contour": ["train", "contour", depth],
            "train tail --epochs 1": ["train", "tail", color, "--epochs", 1],
            "evaluate --scorer depth": ["evaluate", depth, "--scorer", "depth"],
        }
        race_commands(
            f"{count} scored cows",
            {name: ["cbr-yolo", *line, "--out", "o"] for name, line in lines.items()},
            1,
        )
