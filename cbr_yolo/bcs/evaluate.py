"""`cbr-yolo evaluate` as a function: a scorer, or a table's own predictions, against people's scores."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from cbr_yolo.bcs.crops import OK
from cbr_yolo.bcs.depth.frames import DepthCamera
from cbr_yolo.bcs.evaluation import OUTPUTS, Answers, Evaluation, summarize, write_evaluation
from cbr_yolo.bcs.examples import Viewer, by_scoring, prepare_examples, table_examples, with_predictors
from cbr_yolo.bcs.judging import Judge, Score
from cbr_yolo.data.dates import DateOrder
from cbr_yolo.data.scales import scale_named
from cbr_yolo.data.scored import read_scored
from cbr_yolo.media.intrinsics import Camera
from cbr_yolo.progress import Progress, silent
from cbr_yolo.runs.folder import RunFolder
from cbr_yolo.runtime.load import TAIL
from cbr_yolo.runtime.scorer import Scorer, load_scorer


def evaluate(
    data: str | Path,
    out: str | Path,
    *,
    scorer: str | Path | Scorer | None = None,
    locator: str | Path = TAIL,
    camera: Camera = None,
    background: str | Path | None = None,
    scale: str = "1-5",
    dates: DateOrder | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """With no scorer, a `predicted` column is evaluated. With neither, only the repeatability is."""
    scores, notes = read_scored(Path(data), scale_named(scale), dates), []
    judge = None if scorer is None else Judge(load_scorer(scorer))
    settings = {"data": Path(data).resolve(), "scorer": judge and judge.card.sha256, "scale": scale}
    folder = RunFolder(Path(out), "evaluate", settings, OUTPUTS)
    said, judged = [Score(OK if value else "no score", value) for value in scores.rows["predicted"]], scores
    if judge:
        card = judge.card
        if "columns" in card.settings:
            examples = table_examples(scores, card.settings["columns"])[0]
        else:
            depth = DepthCamera(camera, background) if card.view == "depth" else None
            examples = prepare_examples(
                scores, Viewer(depth, card.view == "whole", locator), judge.prepare, progress
            )
        if seen := np.isin(examples.marks, judge.network.known["trained_on"]).sum():
            notes.append(
                f"{seen} of these views were in the scorer's training data, so these figures flatter it."
            )
        if card.takes == "contours":
            examples = with_predictors(by_scoring(examples), card.settings)
        pairs = zip(examples.inputs, examples.statuses, strict=True)
        said = [judge.prepared(one) if status == OK else Score(status) for one, status in pairs]
        judged = examples.scores
    answers, figures = None, {}
    if judge or scores.has("predicted"):
        predicted = np.array([one.bcs for one in said], float)
        statuses = np.array([one.status for one in said])
        answers = Answers(judged, np.arange(len(said)), np.zeros(len(said), int), predicted, statuses)
        figures = summarize(answers, judge.card.reach if judge else None)
        notes += (
            [] if figures["beats_median"] else ["On these cows it does not beat always answering the median."]
        )
    folder.begin()
    evaluation = write_evaluation(folder.path, scores, answers, figures, notes, scale_named(scale))
    if not evaluation.summary:
        evaluation.summary.append(
            "Nothing to measure: give --scorer, a `predicted` column, or cows scored twice."
        )
    folder.finish([])
    return evaluation
