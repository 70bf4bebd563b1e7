"""Cut whole cows out of labelled photos with Segment Anything, to paste them into barns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from cbr_yolo.data.boxes import frame_box, iou
from cbr_yolo.data.yolo import read_boxes
from cbr_yolo.media.photos import read_photo, shrink, write_photo
from cbr_yolo.nn.precision import as_batch, fast_precision, standardize
from cbr_yolo.training.pretrained import load_transformer

SEGMENTER = "facebook/sam-vit-base"
SHEET_PX = 1024
# The segmenter costs the same for one cow as for a sheet of sixteen.
GRID = 4
CELL_PX = SHEET_PX // GRID

Crop = tuple[str, np.ndarray, np.ndarray]


def cut_out_cows(photos: Sequence[Path], class_count: int, out: Path, device: str = "cpu") -> None:
    """Write `CLASS-PHOTO-BOX.png`, with transparency, for each large cow in full view."""
    model = load_transformer("SamModel", SEGMENTER).to(device)
    crops = list(_clear_cows(photos, class_count))
    for start in range(0, len(crops), GRID**2):
        group = crops[start : start + GRID**2]
        sheet = np.full((SHEET_PX, SHEET_PX, 3), 114, np.uint8)
        prompts = []
        for index, (_, crop, box) in enumerate(group):
            y, x = np.multiply(divmod(index, GRID), CELL_PX)
            sheet[y : y + crop.shape[0], x : x + crop.shape[1]] = crop
            prompts.append(box + np.array([x, y, x, y]))
        with torch.inference_mode(), fast_precision(device):
            found = model(
                pixel_values=standardize(as_batch(torch.from_numpy(sheet[None]).to(device))),
                input_boxes=torch.tensor(np.array(prompts)[None], dtype=torch.float32, device=device),
                multimask_output=False,
            )
        masks = found.pred_masks[0, :, 0].float().cpu().numpy()
        qualities = found.iou_scores.flatten().tolist()
        for (name, _, _), box, logits, quality in zip(group, prompts, masks, qualities, strict=True):
            x1, y1, x2, y2 = box
            logits = cv2.resize(logits, (SHEET_PX, SHEET_PX), interpolation=cv2.INTER_CUBIC)[y1:y2, x1:x2]
            if quality > 0.85 and 0.3 < (logits > 0).mean() < 0.85:
                alpha = (np.clip(logits / 2, 0, 1) * 255).astype(np.uint8)
                write_photo(out / f"{name}.png", np.dstack([sheet[y1:y2, x1:x2], alpha]))


def _clear_cows(photos: Sequence[Path], class_count: int) -> Iterator[Crop]:
    """Yield a name, a crop and the box inside it, for cows that no edge or other cow cuts."""
    for photo in photos:
        image = read_photo(photo)
        fractions, classes = read_boxes(photo, class_count)
        boxes = fractions * frame_box(image)
        overlaps = iou(boxes, boxes) - np.eye(len(boxes))
        for index, (box, fraction) in enumerate(zip(boxes, fractions, strict=True)):
            side = (box[2:] - box[:2]).max()
            if side < 70 or fraction.min() < 0.004 or fraction.max() > 0.996 or overlaps[index].max() > 0.12:
                continue
            x1, y1, x2, y2 = (box + np.array([-1, -1, 1, 1]) * side * 0.06).clip(0).astype(int)
            crop = image[y1:y2, x1:x2]
            scale = (CELL_PX - 1) / max(crop.shape)
            crop = shrink(crop, scale)
            yield (
                f"{classes[index]}-{photo.stem}-{index}",
                crop,
                ((box - [x1, y1, x1, y1]) * scale).astype(int),
            )
