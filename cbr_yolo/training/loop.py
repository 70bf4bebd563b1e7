"""One resumable training loop, for any network that returns its own loss."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from cbr_yolo.nn.precision import reuse_memory, use_all_cores
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.files import replacing
from cbr_yolo.training.optimizers import Optimizer

Batch = dict[str, torch.Tensor]
SAVE_EVERY_S = 30


@dataclass(frozen=True)
class Schedule:
    """AdamW, or with `orthogonal` Muon for the kernels, with a warm-up and a cosine decay.

    With `minutes`, a machine too slow for all the steps decays sooner and stops on time.
    """

    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.05
    minutes: float = math.inf
    seed: int = 0
    orthogonal: bool = False


class _Batches(Dataset):
    """Each step's batch comes from its own seed, so a resumed run sees what an unbroken one would."""

    def __init__(self, make_batch: Callable[[int, np.random.Generator], Batch], schedule: Schedule) -> None:
        self.make_batch, self.schedule = make_batch, schedule

    def __getitem__(self, step: int) -> Batch:
        return self.make_batch(self.schedule.batch, np.random.default_rng([self.schedule.seed, step]))


def _one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


def fit(
    network: nn.Module,
    make_batch: Callable[[int, np.random.Generator], Batch],
    schedule: Schedule,
    state_file: Path,
    device: str = "cpu",
    workers: int = 0,
    progress: Progress = silent,
    losses: list[float] | None = None,
) -> int:
    """Train `network` in place, carrying on from `state_file` if it exists. Returns the steps taken.

    Each step's loss is added to `losses`.
    """
    losses = [] if losses is None else losses
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    if device == "cpu":
        use_all_cores()
        reuse_memory()
    for module in network.modules():  # a frozen layer's statistics are frozen too
        if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
            module.eval()
    learned = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = Optimizer(learned, schedule.weight_decay, schedule.orthogonal)
    step, spent_s = 0, 0.0
    if state_file.exists():
        state = torch.load(state_file, map_location=device, weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state)
        step, spent_s = state["step"], state["spent_s"]
        losses += state.get("losses", [])

    def save() -> None:
        state = {"network": network.state_dict(), **optimizer.state_dict(), "losses": losses}
        with replacing(state_file) as file:
            torch.save({**state, "step": step, "spent_s": time.monotonic() - began}, file)

    began, saved = time.monotonic() - spent_s, time.monotonic()
    batches = DataLoader(
        _Batches(make_batch, schedule),
        batch_size=None,
        sampler=range(step, schedule.steps),
        num_workers=workers,
        worker_init_fn=_one_thread,
        pin_memory=device != "cpu",
    )
    for batch in batches:
        done = max(step / schedule.steps, (time.monotonic() - began) / 60 / schedule.minutes)
        if done >= 1:
            break
        warmth = min(1, (step + 1) / min(200, 0.05 * schedule.steps))
        loss = network({name: value.to(device, non_blocking=True) for name, value in batch.items()})
        loss.backward()
        losses.append(loss.item())
        nn.utils.clip_grad_norm_(learned, 10.0)
        optimizer.step(schedule.learning_rate * warmth * (1 + math.cos(math.pi * done)) / 2)
        step += 1
        progress("Training", max(step, done * schedule.steps), schedule.steps)
        if time.monotonic() - saved > SAVE_EVERY_S:
            save()
            saved = time.monotonic()
    save()
    network.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    return step
