"""`cbr-yolo train tail` as a function: a tail locator, or the paper's SSD whose class is the score."""

from __future__ import annotations

import dataclasses
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import safetensors.torch
import torch

from cbr_yolo.bcs.evaluation import OUTPUTS, Answers, summarize, write_evaluation
from cbr_yolo.bcs.views import tails_in_photo
from cbr_yolo.data.boxes import frame_box, iou, match
from cbr_yolo.data.labelled import Labelled, photo_shape
from cbr_yolo.data.scales import scale_named
from cbr_yolo.data.scored import BOX, ScoreSet, read_scored
from cbr_yolo.data.splits import cow_groups, make_splits
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import read_reduced
from cbr_yolo.metrics.scores import interval_reach
from cbr_yolo.paths import WEIGHTS
from cbr_yolo.progress import Progress, silent
from cbr_yolo.report.drawing import save_sheet
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runtime.card import CARD, GRAPH, TENSORS, ModelCard
from cbr_yolo.runtime.detector import Detector
from cbr_yolo.runtime.load import TAIL, load_detector
from cbr_yolo.training.camera import as_recorded
from cbr_yolo.training.dashboard import dashboard_run
from cbr_yolo.training.detectors import build_detector, objective_for, save_detector
from cbr_yolo.training.loop import Schedule, fit
from cbr_yolo.training.photos import Photos
from cbr_yolo.training.ssd import IMPROVED, SIDES_PX, SsdObjective

STATE, SHEET = "training.state", "predictions.jpg"
BATCH, EPOCHS, FEWEST_STEPS = 12, 20, 200


def train_tail(
    data: str | Path,
    out: str | Path,
    *,
    method: str = IMPROVED,
    score_classes: bool = False,
    scratch: bool = False,
    epochs: int | None = None,
    side_px: int | None = None,
    scale: str = "1-5",
    device: str = "cpu",
    wandb: str | None = None,
    progress: Progress = silent,
) -> ModelCard:
    """Train on seven cows in ten, or the dataset's own training split, and measure on the rest.

    The improved SSD starts from the shipped locator, unless `scratch`. Other methods always start afresh.
    """
    out, scores = Path(out), read_scored(Path(data), scale_named(scale), scored=score_classes)
    if not scores.has("x1"):
        raise InputError(
            data, "has no tail boxes: expected Pascal VOC, YOLO, or a table with x1, y1, x2 and y2"
        )
    rows = scores.rows.with_row_index().with_columns(
        name=(pl.col("bcs") * 4).round() / 4 if score_classes else pl.lit(TAIL)
    )
    names = [str(name) for name in rows["name"].unique().sort()]
    side_px = side_px or SIDES_PX.get(method, 448)
    is_test = rows["split"].is_in(["val", "test"]).fill_null(False).to_numpy()
    if is_test.all() or not is_test.any():
        is_test = np.isin(rows["index"], make_splits(scores, "replicates", 1)[0].test)
    train, test = (_photos_of(rows.filter(side)) for side in (~is_test, is_test))
    steps = (
        -(-(epochs or EPOCHS) * len(train) // BATCH)
        if epochs
        else max(FEWEST_STEPS, EPOCHS * len(train) // BATCH)
    )
    settings = {
        "data": zlib.crc32(rows.write_csv().encode()),
        "method": [method, scratch, side_px],
        "steps": steps,
    }
    folder = RunFolder(out, "train tail", settings, [CARD, GRAPH, STATE, *OUTPUTS])
    if folder.earlier.get("complete"):
        return ModelCard.read(out)

    torch.manual_seed(0)
    model = build_detector(locator_config(method), names, side_px)
    tuning = method == IMPROVED and not scratch
    if tuning:
        model.start_from_locator(safetensors.torch.load_file(WEIGHTS / TAIL / TENSORS))
        model.ssd.backbone.freeze(2)
    batches = Photos(train, names, side_px).batches(
        side_px, (0.8, 1.25), 0.2, lambda image, rng: as_recorded(image, 0.4, rng)
    )
    schedule = Schedule(steps, BATCH, 0.001 if tuning else 0.003, orthogonal=True)
    folder.begin()
    with dashboard_run(wandb, method, settings, out) as run:
        fit(
            SsdObjective(model, every_anchor=True) if tuning else objective_for(model, device),
            batches,
            schedule,
            out / STATE,
            device,
            0,
            run.watching(progress),
            run.losses,
        )
        card = save_detector(model, out, Path(method).stem, names, side_px, {})
        overlaps, said = measure_locator(load_detector(out), test, out / SHEET)
        by_cow = (
            not rows["cow"].null_count()
            and not np.intersect1d(*(cow_groups(scores)[s] for s in (is_test, ~is_test))).size
        )
        about: dict[str, Any] = {
            "figures": {
                "mean_iou": float(overlaps.mean()),
                "found_at_iou_0.5": float((overlaps >= 0.5).mean()),
            },
            "validated_on": "unseen cows" if by_cow else "held-out views; not validated on unseen cows",
            "viewpoint": "the camera that took its training pictures",
            "started_from": "the shipped locator" if tuning else "scratch",
        }
        if score_classes:
            tested = (
                rows.filter(is_test)
                .group_by("file", maintain_order=True)
                .agg(pl.col("index").filter(pl.col("x1").is_not_null()))
            )
            about["scorer"] = _as_scorer(
                scores, np.concatenate(tested["index"].to_list()).astype(int), said, card, about, out
            )
        card = dataclasses.replace(card, about=about)
        card.write(out)
        run.report(about["figures"], {"predictions": out / SHEET}, out)
    (out / STATE).unlink()
    folder.finish([])
    return card


def locator_config(method: str) -> str:
    """An SSD's name, or a YOLO's YAML."""
    return method if method in SIDES_PX or method.endswith(".yaml") else f"{method}.yaml"


def _photos_of(rows: pl.DataFrame) -> list[Labelled]:
    photos = []
    for (file,), mine in rows.group_by("file", maintain_order=True):
        mine, size = mine.drop_nulls("x1"), photo_shape(Path(file))[0]
        photos.append(
            Labelled(
                Path(file), mine.select(BOX).to_numpy() / np.tile(size, 2), [str(n) for n in mine["name"]]
            )
        )
    return photos


def measure_locator(
    locator: Detector, photos: Sequence[Labelled], sheet: Path | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each true tail: its IoU, 0 if it was missed, and the class scores of its box, NaN if so.

    A photo gets no more boxes than it has tails, the surest first.
    """
    overlaps, said, shown = [], [], list[Any]()
    for item in photos:
        image = read_reduced(item.photo, locator.card.side_px)[0]
        found = tails_in_photo(locator(image)).scaled(1 / frame_box(image))[: len(item.boxes)]
        table = iou(item.boxes.clip(0, 1), found.boxes.clip(0, 1))
        pairs = dict(match(table, 0.01))
        for row in range(len(item.boxes)):
            overlaps.append(table[row, pairs[row]] if row in pairs else 0.0)
            said.append(
                found.scores[pairs[row]] if row in pairs else np.full(len(locator.card.classes), np.nan)
            )
        shown += [(image, found, "")] * (len(shown) < 12)
    if sheet:
        save_sheet(sheet, shown, locator.card.classes, 4)
    return np.array(overlaps), np.array(said)


def _as_scorer(
    scores: ScoreSet, rows: np.ndarray, said: np.ndarray, card: ModelCard, about: dict[str, Any], out: Path
) -> dict[str, Any]:
    """Evaluate the classes as scores, and return the fields of a `ScorerCard`."""
    classes = np.array(card.classes, float)
    predicted = said @ classes / said.sum(1)
    answers = Answers(
        scores, rows, np.zeros(len(rows), int), predicted, np.where(np.isnan(predicted), "missed", "ok")
    )
    figures = summarize(answers)
    write_evaluation(out, scores, answers, figures, [])
    about["figures"] |= {
        "mae": figures["per_cow"]["scorer"]["mae"],
        "median_mae": figures["per_cow"]["median"]["mae"],
        "exact": figures["per_view"]["scorer"]["exact"],
        "median_exact": figures["per_view"]["median"]["exact"],
    }
    return {
        "name": card.name,
        "takes": "pixels",
        "view": "tail",
        "scores": classes.tolist(),
        "reach": interval_reach(answers.predictions()),
        "beats_median": figures["beats_median"],
        **{key: about[key] for key in ("viewpoint", "validated_on")},
    }
