"""Read, run and write the accurate model's head in torch."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError

from cbr_yolo.errors import reading
from cbr_yolo.nn.center_head import CenterHead
from cbr_yolo.nn.precision import as_batch
from cbr_yolo.runs.files import copy_file, replacing
from cbr_yolo.runtime.accurate import Network
from cbr_yolo.runtime.card import ENCODER, GRAPH, TENSORS, ModelCard, file_hash
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.training.encoder import BlockFeatures
from cbr_yolo.training.onnx_files import export_graph, stored_in_half
from cbr_yolo.training.torch_engine import check_device


def read_head(folder: Path, class_count: int) -> CenterHead:
    """The head in an accurate model's folder."""
    with reading(folder / TENSORS, SafetensorError, KeyError, RuntimeError):
        tensors = safetensors.torch.load_file(folder / TENSORS)
        head = CenterHead(tensors["project.0.weight"].shape[1], class_count)
        head.load_state_dict(tensors)
    return head.eval()


def write_accurate(head: CenterHead, encoder: Path, card: ModelCard, out: Path) -> ModelCard:
    """Write a model folder, with its own copy of the encoder. Its hash is worked out here."""
    tensors = {
        name: (value.half() if value.ndim == 4 else value).contiguous()
        for name, value in head.state_dict().items()
    }
    free = {"images": {1: "rows", 2: "columns"}, "maps": {1: "map_rows", 2: "map_columns"}}
    graph = export_graph(head, torch.zeros(1, 9, 11, head.channels), ["maps"], free)
    for name, content in ((TENSORS, safetensors.torch.save(tensors)), (GRAPH, stored_in_half(graph))):
        with replacing(out / name) as file:
            file.write_bytes(content)
    copy_file(encoder, out / ENCODER)
    return write_accurate_card(card, out)


def write_accurate_card(card: ModelCard, folder: Path) -> ModelCard:
    """Its hash covers all that decides the answers."""
    parts = file_hash(folder / TENSORS), card.threshold, card.fast, *([card.places] if card.places else [])
    card = replace(card, sha256=hashlib.sha256(repr(parts).encode()).hexdigest())
    card.write(folder)
    return card


def with_head(encoder: CpuEngine, head: CenterHead) -> Network:
    """The int8 encoder under a head that has not been exported."""

    @torch.inference_mode()
    def network(image: np.ndarray) -> np.ndarray:
        return head(torch.tensor(encoder(image)[0][None]))[0].numpy()

    return network


def torch_network(folder: Path, card: ModelCard, device: str) -> Network:
    """All of it in float32, which is how `--device cuda` works. That needs DINOv2's own weights."""
    check_device(device)
    layers = torch.nn.Sequential(BlockFeatures(), read_head(folder, len(card.classes))).to(device)

    @torch.inference_mode()
    def network(image: np.ndarray) -> np.ndarray:
        return layers(as_batch(torch.tensor(image[None], device=device)))[0].cpu().numpy()

    return network
