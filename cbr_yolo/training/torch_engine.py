"""Run a checkpoint in torch, which is how `--device cuda` works."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from cbr_yolo.errors import InputError
from cbr_yolo.nn.precision import as_batch
from cbr_yolo.training.detectors import read_detector
from cbr_yolo.training.export import RawOutputs, read_checkpoint


def check_device(device: str) -> str:
    """Return `device` if it is `cpu`, or `cuda` or `cuda:N` on a machine that has that GPU."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    usable = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if device not in usable:
        raise InputError(f"--device {device}", f"not on this machine, which has: {', '.join(usable)}")
    return device


class TorchEngine:
    """The fused network, in float32."""

    def __init__(self, weights: Path, device: str) -> None:
        """`weights` is a YOLO's `.pt`, or the folder of another detector."""
        self.device = check_device(device)
        self.network = (
            read_detector(weights) if weights.is_dir() else RawOutputs(read_checkpoint(weights))
        ).to(device)

    @torch.inference_mode()
    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second = self.network(as_batch(torch.tensor(image[None], device=self.device)))
        return first[0].cpu().numpy(), second[0].cpu().numpy()
