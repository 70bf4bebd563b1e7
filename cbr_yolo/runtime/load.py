"""From what a user passes as `--weights` to a `Detector`. The only module here that reaches up."""

from __future__ import annotations

import dataclasses
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from cbr_yolo.cores import core_count
from cbr_yolo.data.detections import Detections
from cbr_yolo.errors import InputError
from cbr_yolo.media.footage import some_frames
from cbr_yolo.media.photos import write_photo
from cbr_yolo.paths import WEIGHTS
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.inputs import find_footage
from cbr_yolo.runtime.accurate import AccurateDetector, cpu_network
from cbr_yolo.runtime.card import (
    CARD,
    CHECKPOINT,
    ENCODER,
    FAST,
    FORMAT,
    GRAPH,
    TENSORS,
    ModelCard,
    file_hash,
)
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.runtime.detector import BoxDetector, Detector, YoloDetector

DEFAULT = "behavior"
TEACHER, TAIL = "teacher", "tail"
SHIPPED = {DEFAULT: "cbr-yolo-fast", "cbr-yolo-fast": "cbr-yolo-fast", "cbr-yolo": "cbr-yolo"}
"""The YOLO that each name stands for, where a `.pt` is wanted."""
CACHE_VARIABLE = "CBR_YOLO_CACHE"
HALF = -1


def find_checkpoint(weights: str | Path) -> Path:
    """The `.pt` that a shipped name, a file, a model folder or a `yolo train` folder stands for."""
    path = WEIGHTS / SHIPPED[weights] if isinstance(weights, str) and weights in SHIPPED else Path(weights)
    for candidate in (path, path / CHECKPOINT, path / FAST / CHECKPOINT, path / "weights" / "best.pt"):
        if candidate.suffix == ".pt" and candidate.is_file():
            return candidate
    if accurate_folder(weights):
        raise InputError(
            weights, "holds the accurate model only, and this needs a YOLO: `adapt` on video adds one"
        )
    raise InputError(weights, f"expected a .pt file, a model's folder, or one of: {', '.join(SHIPPED)}")


def accurate_folder(weights: str | Path) -> Path | None:
    """The folder, if this is the shipped accurate model or one that `adapt` wrote."""
    folder = WEIGHTS / DEFAULT if weights in (DEFAULT, TEACHER) else Path(weights)
    return folder if (folder / CARD).is_file() and (folder / ENCODER).is_file() else None


def box_model_folder(weights: str | Path) -> Path | None:
    """The folder, if this is the shipped locator or another detector that is no YOLO."""
    folder = WEIGHTS / TAIL if weights == TAIL else Path(weights)
    return (
        folder
        if (folder / CARD).is_file() and (folder / TENSORS).is_file() and not accurate_folder(folder)
        else None
    )


def load_detector(
    weights: str | Path = DEFAULT,
    *,
    device: str = "cpu",
    side_px: int | None = None,
    threads: int = 0,
    frames: Callable[[], Sequence[np.ndarray]] = list,
    progress: Progress = silent,
) -> Detector:
    """Load a model. A bare `.pt` is exported once, and quantized on `frames()` if that is harmless.

    `side_px` overrides the size at which the model was trained. `threads` 0 means every core, and
    `HALF` leaves half of them to a video's decoder while a YOLO runs.
    """
    if folder := accurate_folder(weights):
        return _load_accurate(folder, device, side_px, threads, every_frame=weights == TEACHER)
    threads = max(1, core_count() // 2) if threads == HALF else threads
    if folder := box_model_folder(weights):
        card = ModelCard.read(folder)
        if device == "cpu":
            return BoxDetector(card, CpuEngine(folder / GRAPH, threads))
        from cbr_yolo.training.torch_engine import TorchEngine

        return BoxDetector(card, TorchEngine(folder, device))
    folder = model_folder(weights, frames, progress)
    card = ModelCard.read(folder)
    card = dataclasses.replace(card, side_px=side_px or card.side_px)
    if device == "cpu":
        return YoloDetector(card, CpuEngine(folder / GRAPH, threads))
    from cbr_yolo.training.torch_engine import TorchEngine

    return YoloDetector(
        dataclasses.replace(card, precision="float32"), TorchEngine(folder / CHECKPOINT, device)
    )


def _load_accurate(
    folder: Path, device: str, side_px: int | None, threads: int, every_frame: bool
) -> AccurateDetector:
    card = ModelCard.read(folder)
    card = dataclasses.replace(card, side_px=side_px or card.side_px)
    fast = (
        load_detector(folder / FAST, device=device, side_px=side_px, threads=threads) if card.fast else None
    )
    if device == "cpu":
        network = cpu_network(folder, max(0, threads))
    else:
        from cbr_yolo.training.heads import torch_network

        card = dataclasses.replace(card, precision="float32")
        network = torch_network(folder, card, device)
    detector = AccurateDetector(card, network, fast, every_frame)
    if card.scenes:
        detector.untaught = functools.cache(
            lambda: _load_accurate(WEIGHTS / DEFAULT, device, side_px, threads, every_frame)
        )
    return detector


def second_look(detector: Detector, threads: int = 0) -> Callable[[np.ndarray], Detections] | None:
    """What checks a model: an accurate one itself, in other views, and a YOLO the shipped accurate one.

    A detector of the caller's own making gets none, since its pictures may not be a camera's.
    """
    if isinstance(detector, AccurateDetector):
        return detector.look_again
    if isinstance(detector, YoloDetector | BoxDetector):
        return _load_accurate(WEIGHTS / DEFAULT, "cpu", None, threads, every_frame=True)
    return None


def model_folder(
    weights: str | Path, frames: Callable[[], Sequence[np.ndarray]] = list, progress: Progress = silent
) -> Path:
    """The model folder that a checkpoint is in, or else its export in the cache."""
    checkpoint = find_checkpoint(weights)
    sha256 = file_hash(checkpoint)
    if checkpoint.name == CHECKPOINT and _holds(checkpoint.parent, sha256):
        return checkpoint.parent
    folder = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("cbr-yolo")) / f"{sha256[:24]}-{FORMAT}"
    # An export that had no frames to try int8 on is done again when there are some.
    if not (cached := _holds(folder, sha256)) or "int8_agreement" not in ModelCard.read(folder).about:
        footage = frames()
        if not cached or len(footage) > 1:
            progress(f"Exporting {checkpoint.name}, once", 0, None)
            _export_in_child(checkpoint, folder, footage)
    return folder


def portable(weights: str | Path) -> str:
    """A name for a model that another machine with the same files can load, with no export of its own."""
    if weights in (TEACHER, TAIL, *SHIPPED):
        return str(weights)
    return str((accurate_folder(weights) or box_model_folder(weights) or model_folder(weights)).resolve())


def export_model(weights: str | Path, out: str | Path, footage: Sequence[str | Path] = ()) -> ModelCard:
    """Write a model folder. It is int8 if `footage` shows that this keeps its answers."""
    checkpoint, out = find_checkpoint(weights), Path(out)
    if any((out / name).exists() for name in (CARD, GRAPH, CHECKPOINT)):
        raise InputError(out, "already holds a model: choose another --out")
    _export_in_child(checkpoint, out, some_frames(find_footage(footage)) if footage else [])
    return ModelCard.read(out)


def _holds(folder: Path, sha256: str) -> bool:
    return (
        (folder / CARD).is_file() and (folder / GRAPH).is_file() and ModelCard.read(folder).sha256 == sha256
    )


def _export_in_child(checkpoint: Path, folder: Path, frames: Sequence[np.ndarray]) -> None:
    """Export in another process, so that this one never pays torch's memory."""
    with tempfile.TemporaryDirectory() as scratch:
        for index, frame in enumerate(frames):
            write_photo(Path(scratch) / f"{index}.bmp", frame)
        # -P keeps the working folder, which may be a stranger's dataset, off the import path.
        command = [
            sys.executable,
            "-P",
            "-m",
            "cbr_yolo.training.package",
            checkpoint.absolute(),
            folder,
            scratch,
        ]
        child = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, errors="replace", check=False
        )
    if child.returncode:
        raise InputError(checkpoint, (child.stderr.strip().splitlines() or ["the export was killed"])[-1])
