"""The recipe of the shipped tail locator, which sees no real picture from above."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cbr_yolo.progress import Progress, silent
from cbr_yolo.training.loop import Batch, Schedule, fit
from cbr_yolo.training.objective import stack_pictures
from cbr_yolo.training.ssd import IMPROVED, Ssd, SsdObjective
from cbr_yolo.training.tail_scenes import BODY_PARTS, TailScenes

STRIDE = 16


def train_on_scenes(
    scenes: TailScenes, stages: Sequence[dict[str, Any]], work: Path, device: str, progress: Progress = silent
) -> Ssd:
    """Each stage has a `side_px`, a `schedule`, and how many of the costly first blocks are `frozen`."""
    torch.manual_seed(0)
    objective = SsdObjective(Ssd(IMPROVED, 1), every_anchor=True, parts=BODY_PARTS)
    for index, stage in enumerate(stages):
        objective.model.ssd.backbone.freeze(stage["frozen"])
        schedule = Schedule(**stage["schedule"], seed=index, orthogonal=True)
        draw = functools.partial(_batch, scenes, stage["side_px"])
        fit(objective, draw, schedule, work / f"stage-{index}.pt", device, progress=progress)
    return objective.model


def _batch(scenes: TailScenes, side_px: int, count: int, rng: np.random.Generator) -> Batch:
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        pictures, parts = zip(
            *pool.map(functools.partial(scenes.draw, side_px), rng.spawn(count)), strict=True
        )
    at_cells = np.stack(parts)[:, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    return {**stack_pictures(pictures), "parts": torch.from_numpy(at_cells.copy())}
