"""Any detector by its config: a YOLO, either SSD or Faster R-CNN. Build it, train it, save it."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.detection import fasterrcnn_resnet50_fpn
from ultralytics.nn.tasks import DetectionModel, yaml_model_load

from cbr_yolo.errors import reading
from cbr_yolo.nn.precision import as_batch
from cbr_yolo.plugin.parsing import safe_activation
from cbr_yolo.runs.files import replacing
from cbr_yolo.runtime.card import CHECKPOINT, GRAPH, TENSORS, ModelCard, file_hash
from cbr_yolo.training.export import to_onnx
from cbr_yolo.training.loop import Batch
from cbr_yolo.training.objective import DetectorObjective, save_checkpoint
from cbr_yolo.training.onnx_files import export_graph, stored_in_half
from cbr_yolo.training.package import package_model
from cbr_yolo.training.ssd import SIDES_PX, Ssd, SsdObjective, as_targets

FASTER_RCNN = "faster-rcnn"
Config = str | dict[str, Any]
"""`improved-ssd`, `ssd300`, `faster-rcnn`, or a YOLO's YAML by name, path or content."""


class FasterRcnn(nn.Module):
    """From one picture to its boxes and their class scores. Given a batch to learn from, its loss."""

    method = FASTER_RCNN

    def __init__(self, class_count: int, side_px: int) -> None:
        super().__init__()
        self.class_count = class_count
        self.rcnn = fasterrcnn_resnet50_fpn(
            weights=None,
            weights_backbone=None,
            num_classes=class_count + 1,
            min_size=side_px,
            max_size=side_px,
            box_score_thresh=0.001,
        )

    def forward(self, images: Tensor | Batch) -> Any:
        if isinstance(images, dict):
            return sum(self.rcnn(list(as_batch(images["img"])), as_targets(images)).values())
        found = self.rcnn([images[0]])[0]
        scores = F.one_hot(found["labels"], self.class_count + 1)[:, 1:] * found["scores"][:, None]
        return found["boxes"][None], scores[None]


def build_detector(config: Config, names: Sequence[str], side_px: int) -> Any:
    """With fresh weights."""
    if isinstance(config, str) and config in (*SIDES_PX, FASTER_RCNN):
        return FasterRcnn(len(names), side_px) if config == FASTER_RCNN else Ssd(config, len(names))
    with reading(
        config if isinstance(config, str) else "the model", KeyError, TypeError, what="is not a model"
    ):
        spec = yaml_model_load(config) if isinstance(config, str) else copy.deepcopy(config)
        safe_activation(spec)
        model = DetectionModel({**spec, "nc": len(names)}, verbose=False)
    model.names = dict(enumerate(names))
    return model


def is_yolo(model: nn.Module) -> bool:
    """Whether it is one of Ultralytics'."""
    return not isinstance(model, Ssd | FasterRcnn)


def running_side(model: nn.Module, side_px: int) -> int:
    """SSD300 has one size, whatever it is asked for."""
    return 300 if isinstance(model, Ssd) and model.method == "ssd300" else side_px


def objective_for(model: Any, device: str) -> nn.Module:
    """Each family's own loss, on the same batches."""
    if is_yolo(model):
        return DetectorObjective(model, device)
    return SsdObjective(model) if isinstance(model, Ssd) else model


def start_from(model: nn.Module, tensors: dict[str, Tensor]) -> float:
    """Copy the tensors that fit by name and shape, and return the share of the model that they make."""
    own = model.state_dict()
    prefixes = ("", "ssd.", "rcnn.")
    fitting = {
        p + k: v for k, v in tensors.items() for p in prefixes if p + k in own and own[p + k].shape == v.shape
    }
    model.load_state_dict(fitting, strict=False)
    return sum(map(torch.numel, fitting.values())) / sum(map(torch.numel, own.values()))


def graph_of(model: Any, side_px: int) -> Any:
    """The ONNX graph that `runtime` runs. This fuses a YOLO in place."""
    if is_yolo(model):
        return to_onnx(model)
    example = torch.rand(1, 3, side_px, side_px, generator=torch.Generator().manual_seed(0))
    return export_graph(model, example, ["boxes", "scores"], slim=isinstance(model, Ssd))


def save_detector(
    model: Any, out: Path, name: str, names: Sequence[str], side_px: int, about: dict[str, Any]
) -> ModelCard:
    """Write a float32 model folder, which runs without torch."""
    if is_yolo(model):
        save_checkpoint(model, out / CHECKPOINT, side_px)
        return package_model(out / CHECKPOINT, out, [], name, about)
    side_px = running_side(model, side_px)
    with replacing(out / TENSORS) as file:
        halved = {
            key: value.half() if value.is_floating_point() and "running" not in key else value
            for key, value in model.state_dict().items()
        }
        safetensors.torch.save_file({key: value.contiguous() for key, value in halved.items()}, file)
    with replacing(out / GRAPH) as file:
        file.write_bytes(stored_in_half(graph_of(model, side_px)))
    card = ModelCard(name, list(names), side_px, [], "float32", file_hash(out / TENSORS), about, model.method)
    card.write(out)
    return card


def read_detector(folder: Path) -> Any:
    """The torch network of a folder that `save_detector` wrote for an SSD or Faster R-CNN."""
    card = ModelCard.read(folder)
    model = build_detector(card.kind, card.classes, card.side_px)
    with reading(folder / TENSORS, safetensors.SafetensorError, RuntimeError):
        model.load_state_dict(safetensors.torch.load_file(folder / TENSORS))
    return model.eval()
