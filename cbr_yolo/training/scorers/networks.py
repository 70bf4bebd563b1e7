"""Build the network that a recipe describes."""

from __future__ import annotations

import torch
import torchvision
from torch import Tensor, nn

from cbr_yolo.nn.attention import SpatialAttention, squeeze_excitation
from cbr_yolo.nn.classifier import Classifier, Ensemble, make_head
from cbr_yolo.runtime.accurate import PATCH_PX
from cbr_yolo.training.pretrained import load_backbone, load_transformer
from cbr_yolo.training.scorers.recipes import Recipe


class _Cells(nn.Module):
    """DINOv2's cells as a map."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.encoder = load_transformer("Dinov2Model", name, attn_implementation="eager")

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.encoder(pixel_values=images).last_hidden_state[:, 1:]
        return tokens.transpose(1, 2).unflatten(2, (int(images.shape[2]) // PATCH_PX, -1))


def _backbone(recipe: Recipe, pretrained: bool) -> tuple[nn.Module, nn.Module]:
    """Its frozen part and its learning part. The two from torchvision start from scratch."""
    if recipe.learner == "frozen":
        return _Cells(recipe.backbone), nn.Identity()
    if recipe.backbone == "squeezenet":
        layers = torchvision.models.squeezenet1_1().features
        layers[0] = nn.Conv2d(recipe.channels, 64, 3, 2)
        nn.init.kaiming_uniform_(layers[0].weight)
        return nn.Identity(), layers
    if recipe.backbone == "shufflenet":
        return nn.Identity(), nn.Sequential(*list(torchvision.models.shufflenet_v2_x1_0().children())[:-1])
    model = load_backbone(recipe.backbone, pretrained, num_classes=0, global_pool="")
    if recipe.frozen_layers:
        return model.features[: recipe.frozen_layers], model.features[recipe.frozen_layers :]
    return nn.Identity(), model


def build_classifier(recipe: Recipe, classes: int, pretrained: bool = True) -> Classifier:
    """`pretrained` False skips the download, for counting parameters or loading saved weights."""
    network = Classifier(*_backbone(recipe, pretrained), nn.Identity(), recipe.gray, recipe.channels).eval()
    with torch.no_grad():
        found = network.body(network.fixed_features(torch.zeros(1, 3, recipe.side_px, recipe.side_px)))
        gates = [squeeze_excitation(found.shape[1])] * recipe.squeeze + [SpatialAttention()] * recipe.spatial
        network.body = nn.Sequential(network.body, *gates)
        network.head = make_head(
            recipe.head, found.shape[1], 1 if recipe.learner == "frozen" else classes
        ).eval()
        network.head(found)  # which sizes a dense head
    return network.eval()


def build_network(recipe: Recipe, classes: int) -> Classifier | Ensemble:
    """An untrained network of the recipe's shape."""
    if recipe.members:
        return Ensemble([build_classifier(recipe.relative(name), classes, False) for name in recipe.members])
    return build_classifier(recipe, classes, False)
