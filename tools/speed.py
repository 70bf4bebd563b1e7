"""Time and peak memory, beside the peers, in one run: python tools/speed.py [SUITE...]

Rivals take turns, and each figure is a median. Read the ratios: the times belong to one machine.
The peers have random weights, so they find nothing and skip post-processing that ours pays for.
"""

import functools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated

import typer

from cbr_yolo.cli.console import new_app, run_app
from cbr_yolo.offline import stay_offline

stay_offline()

import cv2
import numpy as np
import torch
import yaml
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.yolo import write_boxes
from cbr_yolo.media.photos import fit_to, write_photo
from cbr_yolo.media.writer import write_video
from cbr_yolo.paths import CFG
from cbr_yolo.runtime.card import ModelCard
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.runtime.detector import YoloDetector, pad_to_stride
from cbr_yolo.runtime.load import load_detector
from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.training.export import quantize, to_onnx
from cbr_yolo.training.objective import save_checkpoint
from weather_synth import WEATHERS

app = new_app()
BIN = Path(sys.executable).parent
# A small go-between, since a child's peak memory starts from that of the process that forked it.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - began, peak / 1e6 * (1 if sys.platform == "darwin" else 1024))
"""


def race_commands(title: str, commands: Mapping[str, list[object]], rounds: int = 3) -> None:
    """Each runs in a new empty folder. The first is the one that the ratios refer to."""
    results: dict[str, list[list[float]]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, (program, *arguments) in commands.items():
            with tempfile.TemporaryDirectory() as folder:
                line = [sys.executable, "-S", "-c", MEASURE, BIN / str(program), *arguments]
                done = subprocess.run(list(map(str, line)), cwd=folder, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{name} failed:\n{done.stderr}")
            results[name].append(list(map(float, done.stdout.split())))
    medians = {name: np.median(runs, 0) for name, runs in results.items()}
    typer.echo(f"\n{title}")
    first_s = next(iter(medians.values()))[0]
    for name, (seconds, peak_mb) in medians.items():
        typer.echo(f"  {name:<36}{seconds:8.2f} s {peak_mb:6.0f} MB {first_s / seconds:6.2f}x")


def race_calls(title: str, calls: Mapping[str, Callable[[], object]], rounds: int = 10) -> None:
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.05)  # lets the previous rival's threads stop spinning
            for _ in range(10):
                began = time.perf_counter()
                call()
                times[name].append(1000 * (time.perf_counter() - began))
    medians = {name: statistics.median(runs) for name, runs in times.items()}
    typer.echo(f"\n{title}")
    for name, ms in medians.items():
        typer.echo(f"  {name:<36}{ms:8.2f} ms {next(iter(medians.values())) / ms:6.2f}x")


def scene(seconds: int, size: tuple[int, int], fps: int) -> Iterator[tuple[float, np.ndarray]]:
    """The demo's pen, looped, with a sensor's noise so that it is as costly to decode as real video."""
    loop = [image for _, image in DEMO_PEN.frames(5)]
    noise = np.random.default_rng(0).integers(0, 9, (7, *loop[0].shape), np.uint8)
    for index in range(seconds * fps):
        yield index / fps, cv2.resize(cv2.add(loop[index * 5 // fps % len(loop)], noise[index % 7]), size)


def peer(name: str, work: Path) -> Path:
    model = DetectionModel(f"{name}.yaml", nc=len(BEHAVIORS), verbose=False)
    save_checkpoint(model, work / f"{name}.pt")
    return work / f"{name}.pt"


def photos(work: Path, count: int, size: tuple[int, int]) -> Path:
    folder = work / f"{count}-photos" / "images"
    for index, (_, image) in enumerate(scene(count, size, 1)):
        write_photo(folder / f"{index}.jpg", image)
        write_boxes(folder / f"{index}.jpg", np.array([[0.1, 0.7, 0.3, 0.95]]), [3])
    return folder


def behavior(work: Path, video: Path | None) -> None:
    inputs = {"5 s of 360p": (5, (640, 360)), "60 s of 1080p": (60, (1920, 1080))}
    sources = {} if video is None else {video.name: video.absolute()}
    for title, (seconds, size) in ({} if video else inputs).items():
        sources[title] = work / f"{seconds}.mp4"
        write_video(sources[title], scene(seconds, size, 30), 30)
    if video is None:
        sources["300 photos of 1080p"] = photos(work, 300, (1920, 1080))
    stock = ["yolo", "predict", f"model={peer('yolov8n', work)}", "imgsz=640", "vid_stride=6", "save=False"]
    call = "import sys, cbr_yolo.behavior.run as r; r.analyze_behavior(sys.argv[1], 'o', every_s=0.2)"
    for title, source in sources.items():
        commands: dict[str, list[object]] = {
            "yolo predict, YOLOv8n": [*stock, f"source={source}"],
            "cbr-yolo behavior": ["cbr-yolo", "behavior", source, "--fps", 5, "--out", "o"],
            "analyze_behavior": ["python", "-c", call, source],
        }
        race_commands(f"Behavior at 5 frames a second: {title}", commands)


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
    for size in ((640, 480), (3840, 2160)):
        image = next(scene(1, size, 1))[1]
        race_calls(
            f"Weather on {size[0]}x{size[1]}",
            {name: functools.partial(f, image, None, None) for name, f in WEATHERS.items()},
            2,
        )
    for count in (10, 300):
        race_commands(
            f"{count} photos of 1080p",
            {"weather-synth": ["weather-synth", photos(work, count, (1920, 1080)), "--out", "o"]},
            1,
        )


def adapt(work: Path, video: Path | None) -> None:
    source = video.absolute() if video else photos(work, 120, (960, 540))
    race_commands(
        f"Adapting to {source.name}", {"cbr-yolo adapt": ["cbr-yolo", "adapt", source, "--out", "o"]}, 1
    )


def teacher(work: Path, video: Path | None) -> None:
    for count in (1, 30):
        line: list[object] = ["cbr-yolo", "behavior", photos(work, count, (1920, 1080)), "--out", "o"]
        race_commands(f"{count} photos of 1080p", {"--weights teacher": [*line, "--weights", "teacher"]}, 1)


SUITES = {suite.__name__: suite for suite in (behavior, detectors, training, weather, teacher, adapt)}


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
