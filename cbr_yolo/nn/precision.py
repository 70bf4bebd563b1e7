"""Feed networks quickly: every core, channels last, and bfloat16 where the hardware has it."""

from __future__ import annotations

import contextlib
import ctypes
import platform
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from cbr_yolo.cores import core_count
from cbr_yolo.nn.depthwise import FastDepthwise


def use_all_cores() -> None:
    """Undo Ultralytics' limit on torch's threads, which is one on a machine with two cores."""
    torch.set_num_threads(core_count())


def fast_precision(device: torch.device | str) -> torch.autocast:
    """An autocast context that is off where bfloat16 would be emulated, and so slower."""
    kind = torch.device(device).type
    if kind == "cuda":
        return torch.autocast(kind, torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported())


def reuse_memory() -> None:
    """Have glibc keep freed memory, or every training step faults in its large tensors afresh."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def forward_for_loss(model: torch.nn.Module, images: torch.Tensor) -> Any:
    """Run the network in fast precision, and return float32: bfloat16 is too coarse for boxes."""
    with fast_precision(images.device), FastDepthwise() if images.is_cpu else contextlib.nullcontext():
        outputs = model(images.contiguous(memory_format=torch.channels_last))
    return tree_map_only(torch.Tensor, torch.Tensor.float, outputs)


def standardize(images: torch.Tensor) -> torch.Tensor:
    """Scale RGB in 0 to 1 as ImageNet-trained networks expect."""
    mean, deviation = images.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (images - mean) / deviation


def as_batch(images: torch.Tensor) -> torch.Tensor:
    """Turn N x H x W x 3 bytes into N x 3 x H x W floats in 0 to 1, channels last in memory."""
    return images.permute(0, 3, 1, 2).float() / 255
