"""`cbr-yolo explain` as a function: Grad-CAM and feature maps, or what a measuring scorer measured."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from cbr_yolo.bcs.depth.back import Back
from cbr_yolo.bcs.depth.frames import DepthCamera
from cbr_yolo.bcs.depth.hollows import hollowness
from cbr_yolo.bcs.depth.picture import draw_back
from cbr_yolo.bcs.examples import Viewer
from cbr_yolo.bcs.judging import Judge
from cbr_yolo.data.boxes import frame_box
from cbr_yolo.errors import InputError, Unscorable
from cbr_yolo.media.depth import DEPTH_SUFFIXES
from cbr_yolo.media.files import PHOTO_SUFFIXES, short_names
from cbr_yolo.media.intrinsics import Camera
from cbr_yolo.media.photos import fit_to, read_reduced
from cbr_yolo.nn.classifier import Ensemble
from cbr_yolo.nn.precision import as_batch
from cbr_yolo.progress import Progress, silent
from cbr_yolo.report.drawing import save_sheet, with_heat
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runs.inputs import EXPLAINED, find_footage
from cbr_yolo.runtime.card import CHECKPOINT, TENSORS
from cbr_yolo.runtime.detector import pad_to_stride
from cbr_yolo.runtime.load import TAIL, box_model_folder, load_detector, model_folder
from cbr_yolo.runtime.scorer import KNOWN, SHIPPED, Scorer, load_scorer
from cbr_yolo.training.detectors import FASTER_RCNN, is_yolo, read_detector
from cbr_yolo.training.export import RawOutputs, read_checkpoint
from cbr_yolo.training.scorers.networks import build_network
from cbr_yolo.training.scorers.recipes import Recipe

Panels = list[tuple[np.ndarray, Any, str]]


def grad_cam(maps: list[Tensor], target: Tensor, size: tuple[int, ...], by_cell: bool = False) -> np.ndarray:
    """Where the maps raise `target` (Selvaraju et al. 2017), summed at (width, height).

    A detector's answer comes from a few cells, so its gradients weigh each cell and are not averaged.
    """
    heat = np.zeros(size[::-1], np.float32)
    for found, gradient in zip(maps, torch.autograd.grad(target, maps, materialize_grads=True), strict=True):
        weights = gradient if by_cell else gradient.mean((2, 3), keepdim=True)
        heat += cv2.resize((weights * found).sum(1)[0].relu().detach().numpy(), size)
    return heat


class DetectorExplainer:
    """The boxes, Grad-CAM of the surest ones, and the mean activation of each map that the head reads."""

    def __init__(self, weights: str | Path) -> None:
        folder = box_model_folder(weights)
        self.detector = load_detector(folder or model_folder(weights))
        self.model = read_detector(folder) if folder else read_checkpoint(model_folder(weights) / CHECKPOINT)
        self.classes, self._maps = self.detector.card.classes, list[Tensor]()
        if is_yolo(self.model):
            self.model.model[-1].register_forward_pre_hook(lambda _, inputs: self._maps.extend(inputs[0]))
            self.model = RawOutputs(self.model)
        else:
            backbone = (self.model.rcnn if self.model.method == FASTER_RCNN else self.model.ssd).backbone
            backbone.register_forward_hook(lambda _, inputs, maps: self._maps.extend(maps.values()))

    def __call__(self, path: Path) -> Panels:
        card = self.detector.card
        image = fit_to(read_reduced(path, card.side_px)[0], card.side_px)
        padded = pad_to_stride(image, max(card.strides or [card.side_px]))
        self._maps.clear()
        scores = self.model(as_batch(torch.tensor(padded[None])).requires_grad_())[1].flatten()
        size, shown = padded.shape[1::-1], (slice(len(image)), slice(image.shape[1]))
        heat = grad_cam(self._maps, scores.topk(min(30, len(scores))).values.sum(), size, by_cell=True)
        means = [cv2.resize(found[0].abs().mean(0).detach().numpy(), size)[shown] for found in self._maps[:3]]
        return [
            (image, self.detector(image).sure().scaled(1 / frame_box(image)), card.name),
            (with_heat(image, heat[shown]), None, "Grad-CAM"),
            *(
                (with_heat(image, mean - mean.min()), None, f"feature map {n}")
                for n, mean in enumerate(means, start=1)
            ),
        ]


class ScorerExplainer:
    """The view with its score, and what the score rests on."""

    def __init__(self, scorer: Scorer, locator: str | Path, camera: Camera) -> None:
        self.judge, card, self.classes = Judge(scorer), scorer.card, list[str]()
        self.viewer = Viewer(
            DepthCamera(camera) if card.view == "depth" else None, card.view == "whole", locator
        )
        if card.takes in ("pixels", "channels"):
            network = build_network(Recipe(**card.about["recipe"]), len(card.scores))
            network.load_state_dict(safetensors.torch.load_file(scorer.folder / TENSORS), strict=False)
            self.network: Any = (
                network.members[int(network.shares.argmax())] if isinstance(network, Ensemble) else network
            )

    def __call__(self, path: Path) -> Panels:
        view = self.viewer({"file": path, "is_crop": False, "size": None, "x1": None})
        score, takes = self.judge(view), self.judge.card.takes
        picture = draw_back(view) if isinstance(view, Back) else view.image
        panels: Panels = [(picture, None, score.status if score.bcs is None else f"BCS {score.bcs:.2f}")]
        if takes in ("pixels", "channels"):
            image = self.judge.prepare(view)
            found = self.network.body(
                self.network.fixed_features(as_batch(torch.tensor(image[None])))
            ).requires_grad_()
            panels.append(
                (
                    with_heat(image, grad_cam([found], self.network.head(found).max(), image.shape[1::-1])),
                    None,
                    "Grad-CAM",
                )
            )
        elif isinstance(view, Back):
            hollow = np.nan_to_num(hollowness(view))[::-1, ::-1].clip(0)
            panels.append(
                (
                    with_heat(np.zeros((*hollow.shape, 3), np.uint8), hollow),
                    None,
                    f"hollows, to {hollow.max():.0f} mm",
                )
            )
        elif self.judge.prepare.outliner:
            panels.append(
                (
                    with_heat(view.image, self.judge.prepare.outliner(view.image)[0]),
                    None,
                    "the outline measured",
                )
            )
        return panels


def explain(
    weights: str | Path,
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    locator: str | Path = TAIL,
    camera: Camera = None,
    progress: Progress = silent,
) -> list[InputError]:
    """Write a picture for each photo or depth frame in `out/explained`.

    Returns the files that were skipped.
    """
    scorer = load_scorer(weights) if weights in SHIPPED or (Path(weights) / KNOWN).is_file() else None
    files = find_footage(inputs, DEPTH_SUFFIXES if scorer and scorer.card.view == "depth" else PHOTO_SUFFIXES)
    folder = RunFolder(Path(out), "explain", {"model": weights}, [EXPLAINED])
    explainer = ScorerExplainer(scorer, locator, camera) if scorer else DetectorExplainer(weights)
    folder.begin()
    skipped = []
    for done, (path, name) in enumerate(short_names(files).items()):
        progress("Explaining", done, len(files))
        try:
            panels = explainer(path)
        except (InputError, Unscorable) as error:
            skipped.append(error if isinstance(error, InputError) else InputError(path, str(error)))
        else:
            save_sheet(folder.path / EXPLAINED / f"{name}.jpg", panels, explainer.classes, len(panels))
    folder.finish(skipped)
    return skipped
