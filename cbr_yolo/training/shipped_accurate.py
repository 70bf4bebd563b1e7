"""The recipe of the shipped accurate model. Its encoder is frozen, so each picture is encoded only once."""

from __future__ import annotations

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from cbr_yolo.cores import core_count
from cbr_yolo.data.behaviors import BEHAVIORS, LYING
from cbr_yolo.data.boxes import areas, centers, sizes
from cbr_yolo.nn.center_head import CenterHead
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.files import replacing
from cbr_yolo.runtime.accurate import PATCH_PX
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.training.centers import FEATURE_STEP, CenterObjective, Example, as_bytes, batches_of
from cbr_yolo.training.encoder import export_encoder
from cbr_yolo.training.loop import Schedule, fit
from cbr_yolo.training.scenes import Scenes

SHARD = 100
CALIBRATION_PICTURES = 32
PROBE_PICTURES, PROBE_COW_PX = 8000, 28
LYING_PRIOR = 0.4
"""More cows lie in a barn than in the photos."""


@dataclass(frozen=True)
class HeadStage:
    """The head learns from `pictures` squares of `side_px`."""

    schedule: Schedule
    pictures: int = 10_000
    side_px: int = 392
    barn_share: float = 0.5


def write_encoder(stage: HeadStage, scenes: Scenes, file: Path) -> None:
    """Quantize the encoder on the same kind of pictures that the head will learn from."""
    rng, size = np.random.default_rng(0), (stage.side_px, stage.side_px)
    images = [scenes.draw(size, stage.barn_share, rng).image for _ in range(CALIBRATION_PICTURES)]
    with replacing(file) as draft:
        draft.write_bytes(export_encoder(images).SerializeToString())


def encode_scenes(
    stage: HeadStage, scenes: Scenes, encoder: Path, folder: Path, progress: Progress = silent
) -> list[Example]:
    """Draw and encode the pictures that `folder` lacks. They take 1.2 MB each, and stay on the disk."""
    local = threading.local()

    def shard(number: int) -> list[Example]:
        features_file, boxes_file = folder / f"{number}.npy", folder / f"{number}-boxes.npy"
        if not features_file.exists():
            local.encode = getattr(local, "encode", None) or CpuEngine(encoder, threads=1)
            rng, size = np.random.default_rng([1, number]), (stage.side_px, stage.side_px)
            pictures = [scenes.draw(size, stage.barn_share, rng) for _ in range(SHARD)]
            rows = [np.c_[np.full(len(p.boxes), n), p.classes, p.boxes] for n, p in enumerate(pictures)]
            features = [as_bytes(local.encode(picture.image)[0]) for picture in pictures]
            for file, content in ((boxes_file, np.concatenate(rows)), (features_file, np.stack(features))):
                with replacing(file) as draft:
                    np.save(draft, content)
        table, one_hot = np.load(boxes_file), np.eye(len(BEHAVIORS), dtype=bool)
        return [
            Example(features, own[:, 2:], one_hot[own[:, 1].astype(int)])
            for n, features in enumerate(np.load(features_file, mmap_mode="r"))
            for own in [table[table[:, 0] == n]]
        ]

    examples: list[Example] = []
    with ThreadPoolExecutor(core_count()) as pool:
        for part in pool.map(shard, range(stage.pictures // SHARD)):
            examples += part
            progress("Encoding pictures", len(examples), stage.pictures)
    return examples


def train_head(
    head: CenterHead,
    schedule: Schedule,
    examples: list[Example],
    state_file: Path,
    device: str,
    progress: Progress = silent,
) -> None:
    """In place. It resumes from `state_file`."""
    fit(CenterObjective(head), batches_of(examples), schedule, state_file, device, progress=progress)


def add_probe(head: CenterHead, examples: list[Example]) -> None:
    """Average the head's behaviors with a logistic regression on the last two blocks' features of each cow.

    The head has the room to learn each pasted cow by heart, and a linear model has not.
    """
    late, rows, classes = slice(head.channels // 2, None), [], []
    for example in examples[:PROBE_PICTURES]:
        large = areas(example.boxes) > PROBE_COW_PX**2
        for box, own in zip(example.boxes[large] / PATCH_PX, example.classes[large], strict=True):
            (x1, y1), (x2, y2) = (centers(box) + np.outer([-0.25, 0.25], sizes(box))).astype(int)
            rows.append(
                example.features[y1 : y2 + 1, x1 : x2 + 1, late].mean((0, 1), np.float32) * FEATURE_STEP
            )
            classes.append(own.argmax())
    probe = LogisticRegression(C=0.003, max_iter=200).fit(np.array(rows), classes)
    state = head.state_dict()
    state["probe.weight"][:, late, 0, 0] = torch.from_numpy(probe.coef_)
    state["probe.bias"][:] = torch.from_numpy(probe.intercept_)
    state["probe.bias"][BEHAVIORS.index(LYING)] += LYING_PRIOR
    for name in ("probe.weight", "probe.bias", "behaviors.1.weight", "behaviors.1.bias"):
        state[name] /= 2
