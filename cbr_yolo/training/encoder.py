"""The accurate model's frozen encoder: DINOv2-small (Oquab et al. 2023), as an int8 ONNX graph."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cbr_yolo.nn.precision import standardize
from cbr_yolo.training.export import quantize
from cbr_yolo.training.features import ENCODER
from cbr_yolo.training.onnx_files import export_graph
from cbr_yolo.training.pretrained import load_transformer

BLOCKS = (6, 8, 10, 12)
"""With earlier ones, a head does worse on real cameras."""
FEATURE_CHANNELS = 384 * len(BLOCKS)


class BlockFeatures(nn.Module):
    """From 1 x 3 x H x W RGB in 0 to 1 to 1 x rows x columns x channels: the `BLOCKS`' outputs."""

    def __init__(self) -> None:
        super().__init__()
        self.dino = load_transformer("Dinov2Model", ENCODER, attn_implementation="eager")

    def forward(self, images: Tensor) -> Tensor:
        embeddings = self.dino.embeddings
        cells = embeddings.patch_embeddings.projection(standardize(images))
        first, grid = embeddings.position_embeddings[:, :1], embeddings.position_embeddings[:, 1:]
        side = round(int(grid.shape[1]) ** 0.5)
        grid = grid.unflatten(1, (side, side)).permute(0, 3, 1, 2)
        cells = cells + F.interpolate(grid, cells.shape[2:], mode="bilinear")
        tokens = torch.cat([embeddings.cls_token + first, cells.flatten(2).transpose(1, 2)], 1)
        kept = []
        for number, block in enumerate(self.dino.encoder.layer, start=1):
            tokens = block(tokens)
            if number in BLOCKS:
                kept.append(F.layer_norm(tokens[:, 1:], [self.dino.config.hidden_size]))
        return torch.cat(kept, 2).reshape(1, *cells.shape[2:], len(kept) * self.dino.config.hidden_size)


def export_encoder(images: Iterable[np.ndarray]) -> onnx.ModelProto:
    """For any height and width that are whole cells. `images` set the int8 ranges."""
    free = {"images": {2: "height", 3: "width"}, "features": {1: "rows", 2: "columns"}}
    graph = export_graph(BlockFeatures(), torch.zeros(1, 3, 112, 154), ["features"], free)
    return quantize(graph, images, transformer=True)
