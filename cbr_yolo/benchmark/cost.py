"""What a model costs: parameters, operations, file size, and latency measured side by side."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from cbr_yolo.benchmark.trial import config_of
from cbr_yolo.nn.precision import use_all_cores
from cbr_yolo.progress import Progress
from cbr_yolo.runtime.card import GRAPH
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.training.detectors import build_detector, graph_of, is_yolo, running_side
from cbr_yolo.training.export import RawOutputs

ROUNDS, FEWEST_ROUNDS, SECONDS_EACH = 15, 2, 1.5
Calls = dict[str, Callable[[], object]]


def count_parameters(model: Any) -> int:
    """As it runs, so a YOLO is counted fused, as its makers do."""
    return sum(
        p.numel() for p in (model.fuse(verbose=False) if hasattr(model, "fuse") else model).parameters()
    )


def detector_cost(
    entry: dict[str, Any], names: Sequence[str], side_px: int, work: Path
) -> tuple[dict[str, Any], Calls]:
    """The counts, and a call to time in torch and one on OpenVINO. Both run one float32 picture."""
    torch.manual_seed(0)
    model = build_detector(config_of(entry), names, side_px).eval()
    side_px = running_side(model, side_px)
    work.mkdir(parents=True, exist_ok=True)
    size = (work / GRAPH).write_bytes(graph_of(model, side_px).SerializeToString())
    network = (RawOutputs(model) if is_yolo(model) else model).to(memory_format=torch.channels_last)
    image = np.random.default_rng(0).integers(0, 256, (side_px, side_px, 3), np.uint8)
    batch, engine = torch.tensor(image[None]).permute(0, 3, 1, 2) / 255, CpuEngine(work / GRAPH)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(batch)
    engine(image)
    cost = {
        "params": count_parameters(model),
        "gflops": counter.get_total_flops() / 1e9,
        "size_mb": size / 1e6,
    }
    if "makers" in entry:
        coco = build_detector(config_of(entry), list(map(str, range(80))), side_px)
        cost |= {"params_80_classes": count_parameters(coco), "makers_params": int(entry["makers"])}
    calls: Calls = {"latency_ms": lambda: engine(image), "torch_ms": torch.no_grad()(lambda: network(batch))}
    return {**cost, "variant": entry.get("variant")}, calls


def time_side_by_side(calls: Mapping[str, Calls], progress: Progress) -> dict[str, dict[str, float]]:
    """Each call's median in milliseconds. They take turns, so a busy moment falls on all alike."""
    use_all_cores()
    times_s = {(model, kind): list[float]() for model, own in calls.items() for kind in own}
    for done in range(ROUNDS):
        progress("Timing", done, ROUNDS)
        for (model, kind), taken in sorted(times_s.items(), key=lambda pair: pair[0][1]):
            if done < FEWEST_ROUNDS or sum(taken) < SECONDS_EACH:
                if not taken or taken[-1] < 0.1:  # the others have emptied the caches
                    calls[model][kind]()
                began = time.perf_counter()
                calls[model][kind]()
                taken.append(time.perf_counter() - began)
    return {
        model: {kind: 1000 * float(np.median(times_s[model, kind])) for kind in own}
        for model, own in calls.items()
    }
