"""The figures of any scoring method beside always answering the median, and the files that hold them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cbr_yolo.data.scales import FIVE, Scale
from cbr_yolo.data.scored import ScoreSet
from cbr_yolo.data.splits import cow_groups
from cbr_yolo.metrics import scores as metrics
from cbr_yolo.metrics.repeatability import repeatability
from cbr_yolo.report.pages import write_page
from cbr_yolo.runs.files import replacing, write_csv, write_json

METRICS, REPORT = "metrics.json", "report.html"
OUTPUTS = (METRICS, REPORT, "predictions.csv", "per-score.csv", "confusion.png")


@dataclass(frozen=True)
class Answers:
    """What a scorer said of some `rows` of a table, in some `repeats`. A refusal is NaN."""

    scores: ScoreSet
    rows: np.ndarray
    repeats: np.ndarray
    predicted: np.ndarray
    statuses: np.ndarray

    def predictions(self) -> metrics.Predictions:
        """A refusal counts as the median, so that refusing hard cows earns nothing."""
        truth, groups = self.scores.rows["bcs"].to_numpy(), cow_groups(self.scores)
        predicted = np.where(np.isnan(self.predicted), median_score(self.scores), self.predicted)
        return metrics.Predictions(
            truth[self.rows], predicted, groups[self.rows], self.repeats, metrics.score_step(truth)
        )


@dataclass(frozen=True)
class Evaluation:
    """`figures` is the content of `metrics.json`. `summary` is for the user to read."""

    report: Path
    figures: dict[str, Any]
    summary: list[str]


def median_score(scores: ScoreSet) -> float:
    """Over cows, however many views each has."""
    return float(np.median(np.unique(np.c_[scores.rows["bcs"], cow_groups(scores)], axis=0)[:, 0]))


def summarize(answers: Answers, reach: float | None = None) -> dict[str, Any]:
    """With `reach`, coverage is that interval's. Without, each cow's comes from the other cows' errors."""
    found, median = answers.predictions(), median_score(answers.scores)

    def at(level: metrics.Predictions) -> dict[str, Any]:
        return {
            "scorer": metrics.agreement(level),
            "interval": metrics.bootstrap(level.groups, lambda rows: metrics.agreement(level[rows])),
            "median": metrics.agreement(replace(level, predicted=np.full(len(level.truth), median))),
        }

    figures = {"per_view": at(found), "per_cow": at(found.per_cow())}
    given = found[~np.isnan(answers.predicted)]
    coverage = float("nan")
    if len(given.truth):
        hits = np.abs(given.predicted - given.truth) <= (reach or 0)
        coverage = metrics.crossed_coverage(given) if reach is None else float(hits.mean())
    return {
        "views": len(np.unique(answers.rows)),
        "cows": len(np.unique(found.groups)),
        "repeats": len(np.unique(found.repeats)),
        "refused": float(np.isnan(answers.predicted).mean()),
        "median": median,
        **figures,
        "beats_median": bool(figures["per_cow"]["scorer"]["mae"] < figures["per_cow"]["median"]["mae"]),
        "bias_by_band": metrics.band_bias(found),
        "coverage": coverage,
    }


def write_evaluation(
    out: Path,
    scores: ScoreSet,
    answers: Answers | None,
    figures: dict[str, Any],
    notes: Sequence[str],
    scale: Scale = FIVE,
) -> Evaluation:
    """Add repeatability, and write `OUTPUTS`.

    Only `predictions.csv` is on `scale`: the figures are on 1 to 5.
    """
    figures, summary, plot, by_score = dict(figures), [], None, []
    repeated = {"human": (scores.rows, scores.rows["bcs"].to_numpy(), cow_groups(scores))}
    if answers is not None:
        from cbr_yolo.report.figures import confusion_png

        found, rows = answers.predictions(), answers.scores.rows[answers.rows]
        first = (answers.repeats == answers.repeats[0]) & ~np.isnan(answers.predicted)
        repeated["predicted"] = rows.filter(first), answers.predicted[first], found.groups[first]
        (classes, counts), by_score = metrics.confusion(found), metrics.per_score(found)
        plot = confusion_png([f"{score:g}" for score in classes], counts)
        with replacing(out / "confusion.png") as file:
            file.write_bytes(plot)
        write_csv(
            out / "per-score.csv", ("tolerance", "score", "views", "precision", "recall", "f1"), by_score
        )
        said = [
            None if np.isnan(value) else round(value, 3)
            for value in scale.from_five(answers.predicted).tolist()
        ]
        cells = (
            rows["file"],
            rows["cow"],
            answers.repeats,
            scale.from_five(found.truth),
            said,
            answers.statuses,
        )
        write_csv(
            out / "predictions.csv",
            ("file", "cow", "repeat", "bcs", "predicted", "status"),
            zip(*cells, strict=True),
        )
        cow = figures["per_cow"]
        summary.append(
            "Mean absolute error per cow: {:.3f} (95%: {:.3f} to "
            "{:.3f}). Always answering {:g}: {:.3f}.".format(
                cow["scorer"]["mae"], *cow["interval"]["mae"], figures["median"], cow["median"]["mae"]
            )
        )
    if scores.has("second"):
        figures["between_people_mae"] = float(
            np.nanmean(np.abs((scores.rows["bcs"] - scores.rows["second"]).to_numpy()))
        )
    fitted = {name: repeatability(*parts) for name, parts in repeated.items() if scores.has("cow")}
    figures["repeatability"] = {name: asdict(one) for name, one in fitted.items() if one}
    summary += [
        f"Repeatability of {name} scores: {one.value:.2f} (95%: {one.low:.2f} to {one.high:.2f})."
        for name, one in fitted.items()
        if one
    ]
    write_json(out / METRICS, {"format": 1, **figures, "notes": list(notes)})
    write_page(
        out / REPORT,
        "evaluation.html",
        figures=figures,
        notes=notes,
        summary=summary,
        plot=plot,
        by_score=by_score,
    )
    return Evaluation(out / REPORT, figures, [*summary, *notes])
