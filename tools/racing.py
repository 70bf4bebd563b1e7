"""What the suites of speed.py share: timing rivals in turn, and making footage."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import av
import cv2
import numpy as np
import typer
from ultralytics.nn.tasks import DetectionModel

from cbr_yolo.data.behaviors import BEHAVIORS
from cbr_yolo.data.yolo import write_boxes
from cbr_yolo.media.photos import write_photo
from cbr_yolo.runs.files import write_csv
from cbr_yolo.simulate.back import cow_heights
from cbr_yolo.simulate.depth import SHAPE, depth_frame
from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.simulate.race import race_photo
from cbr_yolo.training.objective import save_checkpoint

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


def looped(clip: Path, target: Path, laps: int) -> Path:
    """A long recording, made of a short one's own packets."""
    with av.open(str(clip)) as source, av.open(str(target), "w") as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        packets = [p for p in source.demux(video=0) if p.size]
        for lap in range(laps):
            shift = lap * (source.streams.video[0].duration or 0)
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts = (packet.pts or 0) + shift, (packet.dts or 0) + shift
                copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
                out.mux(copy)
    return target


def both_ways(title: str, arguments: list[object], function: str, call: str, rounds: int = 1) -> None:
    """A command, and the Python call behind it. `function` is its dotted path below `cbr_yolo`."""
    module, name = function.rsplit(".", 1)
    script = f"from cbr_yolo.{module} import {name}; {name}({call})"
    race_commands(
        title, {f"cbr-yolo {arguments[0]}": ["cbr-yolo", *arguments], name: ["python", "-c", script]}, rounds
    )


def scene(seconds: int, size: tuple[int, int], fps: int) -> Iterator[tuple[float, np.ndarray]]:
    """The demo's pen, looped, with a sensor's noise so that it is as costly to decode as real video."""
    loop = [image for _, image in DEMO_PEN.frames(5)]
    noise = np.random.default_rng(0).integers(0, 9, (7, *loop[0].shape), np.uint8)
    for index in range(seconds * fps):
        yield index / fps, cv2.resize(cv2.add(loop[index * 5 // fps % len(loop)], noise[index % 7]), size)


def photos(work: Path, count: int, size: tuple[int, int]) -> Path:
    folder = work / f"{count}-photos" / "images"
    for index, (_, image) in enumerate(scene(count, size, 1)):
        write_photo(folder / f"{index}.jpg", image)
        write_boxes(folder / f"{index}.jpg", np.array([[0.1, 0.7, 0.3, 0.95]]), [3])
    return folder


def peer(name: str, work: Path) -> Path:
    model = DetectionModel(f"{name}.yaml", nc=len(BEHAVIORS), verbose=False)
    save_checkpoint(model, work / f"{name}.pt")
    return work / f"{name}.pt"


def scored_photos(work: Path, count: int) -> Path:
    """Simulated cows under a color camera, with a table of their scores and boxes."""
    folder, rows = work / f"{count}-cows", []
    for cow in range(count):
        image, box = race_photo(cow, bcs := 2 + cow % 10 / 4)
        write_photo(folder / f"{cow}.jpg", image)
        rows.append((f"{cow}.jpg", cow, bcs, *box))
    write_csv(folder / "scores.csv", ("file", "cow", "bcs", "x1", "y1", "x2", "y2"), rows)
    return folder


def scored_depth(work: Path, count: int) -> Path:
    """The same under a depth camera: ten shapes, each many times with its own noise."""
    folder, rng = work / f"{count}-frames", np.random.default_rng(0)
    shapes = [
        depth_frame([(cow_heights(n, 2 + n / 4), (0, 50), 90)], 2400, 25) for n in range(min(count, 10))
    ]
    write_csv(folder / "scores.csv", ("file", "bcs"), [(f"{n}.png", 2 + n % 10 / 4) for n in range(count)])
    for number in range(count):
        write_photo(folder / f"{number}.png", shapes[number % 10] + rng.integers(0, 4, SHAPE, np.uint16))
    return folder
