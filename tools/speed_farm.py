"""The suites of speed.py for the commands that a farm runs."""

from pathlib import Path

import av
import cv2
import numpy as np
import polars as pl
from racing import (
    both_ways,
    looped,
    peer,
    photos,
    race_commands,
    scene,
    scored_depth,
    scored_photos,
)

from cbr_yolo.herd.imports import import_table
from cbr_yolo.media.video import Video
from cbr_yolo.media.writer import write_video
from cbr_yolo.runs.files import write_csv
from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.simulate.race import line_up, race_frames
from cbr_yolo.training.scorers.run import train_scorer


def behavior(work: Path, video: Path | None) -> None:
    inputs = {"5 s of 360p": (5, (640, 360)), "60 s of 1080p": (60, (1920, 1080))}
    sources = {} if video is None else {video.name: video.absolute()}
    for title, (seconds, size) in ({} if video else inputs).items():
        sources[title] = work / f"{seconds}.mp4"
        write_video(sources[title], scene(seconds, size, 30), 30)
    stock = ["yolo", "predict", f"model={peer('yolov8n', work)}", "imgsz=640", "vid_stride=6", "save=False"]
    call = "import sys, cbr_yolo.behavior.run as r; r.analyze_behavior(sys.argv[1], 'o', every_s=0.2)"
    for title, source in sources.items():
        ours: list[object] = ["cbr-yolo", "behavior", source, "--fps", 5, "--out", "o"]
        commands: dict[str, list[object]] = {
            "yolo predict, YOLOv8n": [*stock, f"source={source}"],
            "cbr-yolo behavior": ours,
            "analyze_behavior": ["python", "-c", call, source],
            "--weights cbr-yolo-fast": [*ours, "--weights", "cbr-yolo-fast"],
        }
        race_commands(f"Behavior at 5 frames a second: {title}", commands)


def archive(work: Path, video: Path | None) -> None:
    minute = video.absolute() if video else work / "minute.mp4"
    if video is None:
        write_video(minute, scene(60, (1920, 1080), 30), 30)
    ten, thirty, hundred = (looped(minute, work / f"{laps}.mp4", laps) for laps in (10, 30, 100))
    ours: list[object] = ["cbr-yolo", "behavior", "--out", "o"]
    stock: list[object] = [
        "yolo",
        "predict",
        f"model={peer('yolov8n', work)}",
        "vid_stride=300",
        "save=False",
    ]
    race_commands(
        "One frame in 10 s, on 30 minutes of 1080p",
        {
            "yolo predict, YOLOv8n": [*stock, f"source={thirty}"],
            "cbr-yolo behavior": [*ours, thirty, "--every", "10s"],
            "--weights cbr-yolo-fast": [*ours, thirty, "--every", "10s", "--weights", "cbr-yolo-fast"],
        },
        1,
    )
    decode = (
        "import av, sys\nc = av.open(sys.argv[1]); c.streams.video[0].thread_type "
        "= 'AUTO'\nfor _ in c.decode(video=0): pass"
    )
    lengths = {
        "PyAV decoding 10 minutes": ["python", "-c", decode, ten],
        "10 minutes": [*ours, ten],
        "100 minutes": [*ours, hundred],
    }
    race_commands("The default sampling, on 1080p", lengths, 1)


def wide(work: Path, video: Path | None) -> None:
    """Start-up, and inputs of other kinds and sizes."""
    race_commands("Start-up", {"python": ["python", "-c", ""], "cbr-yolo --help": ["cbr-yolo", "--help"]}, 7)
    write_video(work / "4k.mp4", scene(6, (3840, 2160), 15), 15)
    crowd = (
        (time_s, cv2.resize(np.tile(image, (4, 4, 1)), (1920, 1080)))
        for time_s, image in scene(20, (640, 360), 5)
    )
    write_video(work / "crowd.mp4", crowd, 5)
    with av.open(str(work / "h265.mp4"), "w") as out:
        stream = out.add_stream(
            "libx265", 15, {"preset": "ultrafast", "x265-params": "log-level=0"}, width=1920, height=1080
        )
        for _, image in scene(10, (1920, 1080), 15):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        out.mux(stream.encode(None))
    few = sorted(photos(work, 50, (640, 360)).iterdir())
    (work / "many").mkdir()
    for number in range(10_000):
        (work / "many" / f"{number}.jpg").write_bytes(few[number % 50].read_bytes() + number.to_bytes(2))
    for title, name in {
        "6 s of 4K": "4k.mp4",
        "10 s of H.265": "h265.mp4",
        "20 s of 96 cows": "crowd.mp4",
        "10,000 photos": "many",
    }.items():
        weights = "cbr-yolo-fast" if name == "many" else "behavior"
        line: list[object] = ["cbr-yolo", "behavior", work / name, "--out", "o", "--weights", weights]
        race_commands(title, {f"--weights {weights}": line}, 1)


def bcs(work: Path, video: Path | None) -> None:
    write_video(work / "race.mp4", race_frames(line_up(8), 25, (1920, 1080)), 25)
    table, race = scored_photos(work, 60), work / "race.mp4"
    train_scorer(table, work / "scorer", method="outline")
    title = f"Passes, with a scorer, in {Video(race).declared_s:.0f} s of 1080p"
    both_ways(
        title,
        ["bcs", "video", race, "--out", "o", "--scorer", work / "scorer"],
        "bcs.video.score_video",
        f"{str(race)!r}, 'o', scorer={str(work / 'scorer')!r}",
    )
    both_ways(
        "60 photos", ["bcs", "images", table, "--out", "o"], "bcs.images.score_images", f"{str(table)!r}, 'o'"
    )
    for count in (3, 300):
        frames = scored_depth(work, count)
        both_ways(
            f"{count} depth frames",
            ["bcs", "depth", frames, "--out", "o"],
            "bcs.depth.run.score_depth",
            f"{str(frames)!r}, 'o'",
        )


def herd(work: Path, video: Path | None) -> None:
    for cows in (500, 5000):
        rng, db, table = np.random.default_rng(0), work / f"{cows}.db", work / "scores.csv"
        cow, half_day = (axis.ravel() for axis in np.indices((730, cows))[::-1])
        moments = np.datetime64("2026-01-01T06:00") + (
            half_day * 43200 + rng.integers(7200, size=len(cow))
        ).astype("m8[s]")
        scores = (rng.normal(3.1, 0.25, cows)[cow] + rng.normal(0, 0.25, len(cow))).clip(1, 5).round(2)
        pl.DataFrame({"cow": cow + 1, "date": moments.astype("M8[ms]"), "bcs": scores}).write_csv(table)
        calved = np.datetime64("2026-01-01") + rng.integers(360, size=cows)
        pl.DataFrame({"cow": np.arange(cows) + 1, "calving date": calved}).write_csv(work / "cows.csv")
        import_table("cows", work / "cows.csv", db)
        steps: dict[str, list[object]] = {
            "import": ["scores", table],
            "alerts": [],
            "report": ["--out", "a.html"],
            "export": ["--out", "a.csv"],
        }
        commands: dict[str, list[object]] = {
            f"herd {name}": ["cbr-yolo", "herd", name, *rest, "--db", db] for name, rest in steps.items()
        }
        race_commands(f"{cows} cows, scored twice a day for a year", commands, 1)


def adapt(work: Path, video: Path | None) -> None:
    frames = photos(work, 5, DEMO_PEN.size)
    points = np.multiply([actor.place for actor in DEMO_PEN.actors], DEMO_PEN.size) - (0, 42)
    clicks = [(f"{number}.jpg", *point) for number in range(5) for point in points]
    write_csv(labels := frames / "cows.csv", ("file", "x", "y"), clicks)
    both_ways(
        "Teaching from five clicked frames",
        ["adapt", frames, "--labels", labels, "--out", "o"],
        "adapt.run.adapt_to_farm",
        f"{str(frames)!r}, 'o', labels={str(labels)!r}",
    )
    source = video.absolute() if video else work / "pen.mp4"
    if video is None:
        write_video(source, scene(24, DEMO_PEN.size, 10), 10)
    race_commands(
        f"Distilling on {source.name}", {"cbr-yolo adapt": ["cbr-yolo", "adapt", source, "--out", "o"]}, 1
    )


def stills(work: Path, video: Path | None) -> None:
    stock: list[object] = ["yolo", "predict", f"model={peer('yolov8n', work)}", "save=False"]
    for count in (1, 300):
        folder = photos(work, count, (1920, 1080))
        ours: list[object] = ["cbr-yolo", "behavior", folder, "--out", "o"]
        commands = {
            "yolo predict, YOLOv8n": [*stock, f"source={folder}"],
            "cbr-yolo behavior": ours,
            "--weights cbr-yolo-fast": [*ours, "--weights", "cbr-yolo-fast"],
        }
        race_commands(f"{count} photos of 1080p", commands, 1)
