"""Turn an Ultralytics checkpoint into the ONNX graph that `runtime` runs, and quantize it."""

from __future__ import annotations

import contextlib
import io
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from ultralytics.nn import tasks
from ultralytics.nn.modules import Detect

from cbr_yolo.errors import InputError
from cbr_yolo.training.onnx_files import export_graph


def read_checkpoint(path: Path) -> Any:
    """Load a detector with the restricted loader, which runs no code from the file."""
    if not path.is_file():  # Ultralytics would try to download it
        raise InputError(path, "no such file")
    try:
        checkpoint, _ = tasks.torch_safe_load(str(path), safe_only=True)
    except Exception as error:  # a damaged pickle can fail in any way
        raise InputError(
            path, "not a checkpoint that can be loaded safely: it is damaged, or holds unregistered layers"
        ) from error
    model = checkpoint.get("ema") or checkpoint.get("model")
    if type(model) is not tasks.DetectionModel or not isinstance(model.model[-1], Detect):
        raise InputError(path, "not a YOLO detection model")
    model.args = dict(checkpoint.get("train_args") or {})
    return model.float().eval()


class RawOutputs(nn.Module):
    """A detector without its box decoding, which `runtime` does for the few likely cells only.

    Takes N x 3 x H x W RGB in 0 to 1. Returns, for each cell, its distances to the box's four
    sides in strides (N x 4 x cells), and its class logits (N x classes x cells).
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.detector = model.fuse(verbose=False).eval()
        self.head = model.model[-1]

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        self.head.training = True  # only the head's own flag, which makes it skip decoding
        outputs = self.detector(images)
        outputs = outputs.get("one2one", outputs)  # fusing leaves one of a double head's two
        return self.head.dfl(outputs["boxes"]), outputs["scores"]


def to_onnx(model: Any) -> onnx.ModelProto:
    """Export for any height and width. This fuses `model` in place."""
    free = {"images": {2: "height", 3: "width"}, "distances": {2: "cells"}, "logits": {2: "cells"}}
    return export_graph(RawOutputs(model), torch.zeros(1, 3, 128, 192), ["distances", "logits"], free)


def quantize(
    graph: onnx.ModelProto, images: Iterable[np.ndarray], transformer: bool = False
) -> onnx.ModelProto:
    """Quantize to int8, with ranges from RGB images that are already at the model's size."""
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # NNCF makes it miss CUDA
    import nncf

    nncf.set_log_level(logging.ERROR)
    inputs = [{"images": image.transpose(2, 0, 1)[None].astype(np.float32) / 255} for image in images]
    spared = [] if transformer else _after_last_convolutions(graph)
    with contextlib.redirect_stdout(io.StringIO()):  # its progress bars would break ours
        return nncf.quantize(
            graph,
            nncf.Dataset(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(inputs),
            model_type=nncf.ModelType.TRANSFORMER if transformer else None,
            ignored_scope=nncf.Scope(names=spared, validate=False),
            # Weights take 7 bits: with 8, sums saturate on CPUs that lack VNNI, and answers change.
            advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
        )


def _after_last_convolutions(graph: onnx.ModelProto) -> list[str]:
    """The nodes that only arrange and decode the outputs. They cost little, and need precision."""
    makers = {output: node for node in graph.graph.node for output in node.output}
    found, wanted = set(), [output.name for output in graph.graph.output]
    while wanted:
        node = makers.get(wanted.pop())
        if node is not None and node.name not in found and (node.op_type != "Conv" or "dfl" in node.name):
            found.add(node.name)
            wanted += node.input
    return sorted(found)
