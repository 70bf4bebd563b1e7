"""Find large animals with DETR (Carion et al. 2020), in several views of one frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from cbr_yolo.data.boxes import frame_box
from cbr_yolo.data.detections import Detections
from cbr_yolo.media.photos import fit_to
from cbr_yolo.nn.precision import as_batch, fast_precision, standardize
from cbr_yolo.training.pretrained import load_transformer

FINDER = "facebook/detr-resnet-50"
# Seen from above, or lying curled up, a cow passes for any of these.
ANIMALS = ("cow", "horse", "sheep", "dog", "cat", "bear", "zebra", "elephant", "giraffe")
SIDE_PX = 800


@dataclass(frozen=True)
class View:
    """A window of the frame (in fractions), mirrored, then given quarter turns counterclockwise."""

    turns: int = 0
    mirrored: bool = False
    window: tuple[float, float, float, float] = (0, 0, 1, 1)

    def of(self, image: np.ndarray) -> np.ndarray:
        """The pixels of this view."""
        x1, y1, x2, y2 = (frame_box(image) * self.window).round().astype(int)
        return np.ascontiguousarray(
            np.rot90(image[y1:y2, x1:x2][:, :: -1 if self.mirrored else 1], self.turns)
        )

    def back(self, boxes: np.ndarray) -> np.ndarray:
        """From fractions of this view to fractions of the frame."""
        for _ in range(self.turns):
            boxes = boxes[:, [3, 0, 1, 2]] * (-1, 1, -1, 1) + (1, 0, 1, 0)
        if self.mirrored:
            boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0)
        corner, far = np.array(self.window[:2]), np.array(self.window[2:])
        return boxes * np.tile(far - corner, 2) + np.tile(corner, 2)


class AnimalFinder:
    """DETR with its large-animal classes pooled into one."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = device
        self.model = load_transformer("DetrForObjectDetection", FINDER).to(
            device, memory_format=torch.channels_last
        )
        self.animals = [self.model.config.label2id[name] for name in ANIMALS]

    @torch.inference_mode()
    def __call__(self, image: np.ndarray, view: View, least: float = 0.05) -> Detections:
        """Boxes in fractions of the whole frame. One that the view's window cuts is left out."""
        pixels = torch.tensor(fit_to(view.of(image), SIDE_PX)[None], device=self.device)
        with fast_precision(self.device):
            states = self.model.model(pixel_values=standardize(as_batch(pixels))).last_hidden_state[0].float()
        scores = (
            self.model.class_labels_classifier(states)
            .softmax(1)[:, self.animals]
            .sum(1, keepdim=True)
            .cpu()
            .numpy()
        )
        middles, extents = np.hsplit(self.model.bbox_predictor(states).sigmoid().cpu().numpy(), 2)
        boxes = view.back(np.hstack([middles - extents / 2, middles + extents / 2]).clip(0, 1))
        cut = (np.abs(boxes - view.window) < 0.01) & (np.array(view.window) != (0, 0, 1, 1))
        return Detections(boxes, scores)[(scores[:, 0] >= least) & ~cut.any(1)]
