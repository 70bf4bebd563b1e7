"""The recipe of the shipped outliner, which also learns from drawn scenes alone."""

from __future__ import annotations

import functools
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cbr_yolo.bcs.crops import CROP_BOXES, GRAY
from cbr_yolo.bcs.outline import OUTLINER_PX
from cbr_yolo.nn.outliner import Outliner
from cbr_yolo.nn.precision import as_batch, forward_for_loss
from cbr_yolo.progress import Progress, silent
from cbr_yolo.simulate.back import CELL_MM, TAIL_BOX_MM
from cbr_yolo.simulate.barn import draw_floor, draw_rails
from cbr_yolo.simulate.coats import TAIL_CELL, dress, lay, placing
from cbr_yolo.training.loop import Batch, Schedule, fit
from cbr_yolo.training.pretrained import load_backbone
from cbr_yolo.training.tail_scenes import TailScenes, any_of, through_camera

ENCODER = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


class _Objective(nn.Module):
    def __init__(self, model: Outliner) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> Tensor:
        logits, heading = forward_for_loss(self.model, as_batch(batch["img"]))
        near_edge = 4 * (soft := F.avg_pool2d(batch["mask"], 7, 1, 3)) * (1 - soft)
        outline = F.binary_cross_entropy_with_logits(logits, batch["mask"], 1 + 4 * near_edge)
        return outline + 0.5 * F.smooth_l1_loss(heading, batch["heading"], beta=0.1)


def train_outliner(
    scenes: TailScenes, schedule: Schedule, work: Path, device: str, progress: Progress = silent
) -> Outliner:
    """She is outlined whole, even under a rail or past the frame's edge."""
    torch.manual_seed(0)
    encoder = load_backbone(ENCODER, features_only=True)
    encoder.blocks[-1] = nn.Identity()  # it only widens the last map, at a tenth of the weights
    model = Outliner(encoder, [*encoder.feature_info.channels()[:-1], 128])
    fit(
        _Objective(model),
        functools.partial(_batch, scenes),
        schedule,
        work / "outliner.pt",
        device,
        0,
        progress,
    )
    return model


def _batch(scenes: TailScenes, count: int, rng: np.random.Generator) -> Batch:
    parts = zip(*(_crop(scenes, rng) for _ in range(count)), strict=True)
    return {
        name: torch.from_numpy(np.stack(part))
        for name, part in zip(("img", "mask", "heading"), parts, strict=True)
    }


def _crop(scenes: TailScenes, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    image = scenes.floor(np.array([OUTLINER_PX] * 2), rng)
    box_px, heading = OUTLINER_PX / CROP_BOXES * np.exp(rng.normal(0, 0.15)), rng.uniform(0, 2 * np.pi)
    at = OUTLINER_PX / 2 + rng.normal(0, 0.12, 2) * box_px
    forward = np.array([np.cos(heading), np.sin(heading)])
    beside = at + box_px * (forward[::-1] * (1, -1) * rng.choice([-1, 1]) * rng.uniform(1.6, 2.2) - forward)
    shadow = tuple((rng.normal(0, 0.2, 2) * box_px).astype(int).tolist()) if rng.random() < 0.7 else None
    coat = any_of(scenes.coats, rng)
    if rng.random() < 0.5:  # the hard case: a plain floor whose color her dark patches nearly have
        image = draw_floor((OUTLINER_PX, OUTLINER_PX), rng)
        coat = np.maximum(
            coat,
            (np.array(cv2.mean(image)[:3]) * rng.uniform(0.3, 1.1) * rng.uniform(0.85, 1.15, 3))
            .clip(0, 255)
            .astype(np.uint8),
        )
    mask = np.zeros(image.shape[:2], np.float32)
    for spot in [beside] * (rng.random() < 0.15) + [at]:
        scale = box_px * CELL_MM / TAIL_BOX_MM * np.exp(rng.normal(0, 0.07, 2)) * (rng.choice([-1, 1]), 1)
        sprite = dress(any_of(scenes.shapes, rng), coat)
        window, opacity = lay(image, sprite, placing(TAIL_CELL, spot, heading, scale), shadow)
    mask[window] = opacity
    if rng.random() < 0.3:  # her own shadow, which a lamp overhead leaves around her
        under = np.roll(cv2.blur(mask, (int(rng.integers(5, 40)),) * 2), rng.integers(-12, 13, 2), (0, 1))
        image = (image * (1 - rng.uniform(0.2, 0.7) * under * (1 - mask))[..., None]).astype(np.uint8)
    if rng.random() < 0.1:
        draw_rails(image, rng)
    image = through_camera(cv2.GaussianBlur(image, (3, 3), rng.uniform(0.3, 0.9)), rng)
    for _ in range(rng.choice(3, p=(0.5, 0.35, 0.15))):
        np.rot90(image, int(rng.integers(4)))[: rng.integers(OUTLINER_PX // 3)] = GRAY
    return image, mask, forward.astype(np.float32)
