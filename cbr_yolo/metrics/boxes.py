"""Average precision of detections, by pycocotools."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cbr_yolo.data.boxes import areas, sizes
from cbr_yolo.data.detections import Detections

Truth = tuple[np.ndarray, np.ndarray]
"""One image's true boxes and their classes."""


def average_precision(
    found: Sequence[Detections], truths: Sequence[Truth], names: Sequence[str]
) -> dict[str, float]:
    """`map50`, `map50_95`, and the AP50 of each class that has a true box."""

    def coco(rows: list[tuple[int, np.ndarray, int, float]]) -> Any:
        dataset = COCO()
        dataset.dataset = {
            "images": [{"id": image} for image in range(len(truths))],
            "categories": [{"id": class_id} for class_id in range(len(names))],
            "annotations": [
                {
                    "id": number,
                    "image_id": image,
                    "category_id": int(class_id),
                    "score": float(score),
                    "iscrowd": 0,
                }
                | {"bbox": [*map(float, box[:2]), *map(float, sizes(box))], "area": float(areas(box))}
                for number, (image, box, class_id, score) in enumerate(rows, start=1)
            ],
        }
        dataset.createIndex()
        return dataset

    true = [
        (i, box, c, 1.0)
        for i, (boxes, classes) in enumerate(truths)
        for box, c in zip(boxes, classes, strict=True)
    ]
    guessed = [
        (i, d.boxes[row], c, d.scores[row, c])
        for i, d in enumerate(found)
        for row, c in np.argwhere(d.scores > 1e-3)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(coco(true), coco(guessed), "bbox")
        scorer.params.areaRng, scorer.params.areaRngLbl, scorer.params.maxDets = [[0, np.inf]], ["all"], [300]
        scorer.evaluate()
        scorer.accumulate()
    by_class = scorer.eval["precision"][..., 0, 0].mean(1)  # IoU threshold x class; -1 where absent
    present = by_class[0] >= 0
    return {
        "map50": float(by_class[0, present].mean()),
        "map50_95": float(by_class[:, present].mean()),
        **{name: float(by_class[0, index]) for index, name in enumerate(names) if present[index]},
    }
