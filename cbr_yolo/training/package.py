"""Make a model folder from a checkpoint: int8 if that keeps its answers, and float otherwise.

Run as a module, it is the child process in which `runtime.load` exports a user's `.pt`.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cbr_yolo.data.boxes import iou, match
from cbr_yolo.data.detections import SURE
from cbr_yolo.errors import InputError
from cbr_yolo.media.files import PHOTO_SUFFIXES, find_files
from cbr_yolo.media.photos import fit_to, read_photo
from cbr_yolo.runs.files import copy_file
from cbr_yolo.runtime.card import CHECKPOINT, GRAPH, ModelCard, file_hash
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.runtime.detector import Detector, YoloDetector, pad_to_stride
from cbr_yolo.training.export import quantize, read_checkpoint, to_onnx

LEAST_AGREEMENT = 0.95
MARGIN = 0.1


def package_model(
    checkpoint: Path,
    out: Path,
    frames: Sequence[np.ndarray],
    name: str | None = None,
    about: dict[str, Any] | None = None,
) -> ModelCard:
    """Write `out`. Half of `frames` set the int8 ranges, and the other half check the result."""
    model = read_checkpoint(checkpoint)
    facts: dict[str, Any] = {
        "name": name or checkpoint.stem,
        "classes": [str(model.names[index]) for index in range(len(model.names))],
        "side_px": int(np.max(model.args.get("imgsz", 640))),
        "strides": [int(stride) for stride in model.stride],
        "sha256": file_hash(checkpoint),
    }
    card = ModelCard(**facts, precision="float32", about=dict(about or {}))
    graph = to_onnx(model)
    with tempfile.TemporaryDirectory() as scratch:
        chosen, small = Path(scratch) / "float32.onnx", Path(scratch) / "int8.onnx"
        chosen.write_bytes(graph.SerializeToString())
        if len(frames) > 1:
            inputs = [pad_to_stride(fit_to(frame, card.side_px), max(card.strides)) for frame in frames[::2]]
            small.write_bytes(quantize(graph, inputs).SerializeToString())
            exact, rounded = (YoloDetector(card, CpuEngine(file)) for file in (chosen, small))
            kept = same_answers(exact, rounded, frames[1::2])
            card.about["int8_agreement"] = round(kept, 3)
            if kept >= LEAST_AGREEMENT:
                card, chosen = ModelCard(**facts, precision="int8", about=card.about), small
        copy_file(chosen, out / GRAPH)
        copy_file(checkpoint, out / CHECKPOINT)
    card.write(out)
    return card


def same_answers(first: Detector, second: Detector, frames: Sequence[np.ndarray]) -> float:
    """The share of each detector's clear finds that the other has too, in place and class.

    A find that only just passes the threshold, or only just leads in class, may tip either way.
    With no clear find there is no evidence, and the share is 0.
    """
    agreed: list[bool] = []
    for frame in frames:
        both = first(frame), second(frame)
        for mine, theirs in (both, both[::-1]):
            mine, theirs = mine[mine.confidence > SURE + MARGIN], theirs[theirs.confidence > SURE - MARGIN]
            pairs = dict(match(iou(mine.boxes, theirs.boxes), 0.7))
            agreed += [
                row in pairs and scores.max() - scores[theirs.classes[pairs[row]]] < 2 * MARGIN
                for row, scores in enumerate(mine.scores)
            ]
    return float(np.mean(agreed)) if agreed else 0.0


if __name__ == "__main__":
    source, folder, photos = map(Path, sys.argv[1:])
    try:
        package_model(source, folder, [read_photo(photo) for photo in find_files(photos, PHOTO_SUFFIXES)])
    except InputError as error:
        sys.exit(error.cause)
