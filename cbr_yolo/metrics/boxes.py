"""Average precision of detections, by pycocotools, with intervals from resampling its matches."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cbr_yolo.data.boxes import areas, iou, match, sizes
from cbr_yolo.data.detections import Detections
from cbr_yolo.metrics.scores import bootstrap

Truth = tuple[np.ndarray, np.ndarray]
"""One image's true boxes and their classes."""
RECALLS = np.linspace(0, 1, 101)


def _evaluated(found: Sequence[Detections], truths: Sequence[Truth], classes: int) -> Any:
    def coco(rows: list[tuple[int, np.ndarray, int, float]]) -> Any:
        dataset = COCO()
        dataset.dataset = {
            "images": [{"id": image} for image in range(len(truths))],
            "categories": [{"id": class_id} for class_id in range(classes)],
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
        (i, box, c, 1.0) for i, (boxes, ids) in enumerate(truths) for box, c in zip(boxes, ids, strict=True)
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
    return scorer


def _figures(curves: np.ndarray) -> dict[str, float]:
    """From precision by IoU threshold, recall and class. Precision and recall are those of the best F1."""
    best = (curves[0] * RECALLS[:, None] / (curves[0] + RECALLS[:, None] + 1e-9)).argmax(0)
    return {
        "precision": float(curves[0, best, range(len(best))].mean()),
        "recall": float(RECALLS[best].mean()),
        "map50": float(curves[0].mean()),
        "map50_95": float(curves.mean()),
    }


def average_precision(
    found: Sequence[Detections], truths: Sequence[Truth], names: Sequence[str]
) -> dict[str, float]:
    """`map50`, `map50_95`, and the AP50 of each class that has a true box."""
    curves = _evaluated(found, truths, len(names)).eval["precision"][..., 0, 0]
    present = curves[0, 0] >= 0
    return {
        **{key: _figures(curves[..., present])[key] for key in ("map50", "map50_95")},
        **{name: float(curves[0, :, index].mean()) for index, name in enumerate(names) if present[index]},
    }


def detection_report(
    found: Sequence[Detections], truths: Sequence[Truth], names: Sequence[str]
) -> dict[str, Any]:
    """`figures` and their 95% `intervals` over photos, keyed as `map50` or `map50 CLASS`, and the mean
    `curve`.
    """
    scorer, count = _evaluated(found, truths, len(names)), len(truths)
    curves = scorer.eval["precision"][..., 0, 0]
    present = np.flatnonzero(curves[0, 0] >= 0).tolist()
    matches = {index: _Matches(scorer.evalImgs[index * count : (index + 1) * count]) for index in present}

    def named(by_class: dict[int, np.ndarray]) -> dict[str, float]:
        each = {
            f"{k} {names[i]}": v
            for i, curve in by_class.items()
            for k, v in _figures(curve[..., None]).items()
        }
        return {**_figures(np.stack(list(by_class.values()), -1)), **each} if by_class else {}

    def resampled(photos: np.ndarray) -> dict[str, float]:
        times = np.bincount(photos, minlength=count)
        return named({index: one.curve(times) for index, one in matches.items() if times @ one.true_counts})

    return {
        "figures": named({index: curves[..., index] for index in present}),
        "intervals": bootstrap(np.arange(count), resampled, 200),
        "curve": curves[0][:, present].mean(1).tolist(),
    }


class _Matches:
    """One class's matched boxes, surest first.

    pycocotools would take minutes to add them up for every draw.
    """

    def __init__(self, per_photo: Sequence[dict[str, Any] | None]) -> None:
        seen = [photo for photo in per_photo if photo]
        order = np.argsort(-np.concatenate([photo["dtScores"] for photo in seen]), kind="stable")
        self.photos = np.concatenate([[photo["image_id"]] * len(photo["dtIds"]) for photo in seen]).astype(
            int
        )[order]
        self.hits = [
            np.flatnonzero(row) for row in np.hstack([photo["dtMatches"] for photo in seen])[:, order]
        ]
        self.true_counts = np.array([len(photo["gtIds"]) if photo else 0 for photo in per_photo])

    def curve(self, times: np.ndarray) -> np.ndarray:
        """Precision by IoU threshold and recall, when each photo counts so many `times`."""
        weights, rows = times[self.photos], []
        guesses = weights.cumsum().clip(1)
        for hits in self.hits:
            right = weights[hits].cumsum()
            precision = np.maximum.accumulate(np.r_[right / guesses[hits], 0][::-1])[::-1]
            rows.append(precision[np.searchsorted(right / (times @ self.true_counts), RECALLS)])
        return np.array(rows)


def box_confusion(found: Sequence[Detections], truths: Sequence[Truth], classes: int) -> np.ndarray:
    """True class by predicted class at IoU 0.5, for sure boxes. The last row and column are background."""
    counts = np.zeros((classes + 1, classes + 1), int)
    for guesses, (boxes, ids) in zip((one.sure() for one in found), truths, strict=True):
        pairs = dict(match(iou(boxes, guesses.boxes), 0.5))
        said = np.array([guesses.classes[pairs[row]] if row in pairs else -1 for row in range(len(ids))], int)
        np.add.at(counts, (ids, said), 1)
        np.add.at(counts[-1], np.delete(guesses.classes, list(pairs.values())), 1)
    return counts
