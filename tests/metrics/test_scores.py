from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as peer

from cbr_yolo.bcs.evaluate import evaluate
from cbr_yolo.data.detections import Detections
from cbr_yolo.data.scored import read_scored
from cbr_yolo.metrics import boxes, scores
from cbr_yolo.metrics.repeatability import repeatability


def predictions(cows=200, views=1, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.repeat(rng.choice(np.arange(2, 4.3, 0.25), cows), views)
    predicted = (0.7 * truth + 1 + np.repeat(rng.normal(0, 0.2, cows), views)).clip(2, 4.25)
    return scores.Predictions(
        truth, predicted, np.repeat(np.arange(cows), views), np.zeros(cows * views), 0.25
    )


def test_figures_are_scikit_learns():
    found = predictions()
    ours = scores.agreement(found)
    truth, rounded = ((part * 4).round().astype(int) for part in (found.truth, found.predicted))
    assert [ours[key] for key in ("mae", "rmse", "r2", "spearman", "kappa", "exact")] == pytest.approx(
        [
            peer.mean_absolute_error(found.truth, found.predicted),
            peer.root_mean_squared_error(found.truth, found.predicted),
            peer.r2_score(found.truth, found.predicted),
            stats.spearmanr(found.truth, found.predicted)[0],
            peer.cohen_kappa_score(truth, rounded, weights="quadratic"),
            peer.accuracy_score(truth, rounded),
        ]
    )
    forgiven = np.where(np.abs(rounded - truth) <= 1, truth, rounded)
    rows = {row[:2]: row[3:] for row in scores.per_score(found)}
    for name, average in (("mean", "macro"), ("weighted mean", "weighted")):
        assert rows[0.25, name] == pytest.approx(
            peer.precision_recall_fscore_support(truth, forgiven, average=average)[:3]
        )
    assert (scores.confusion(found)[1] == peer.confusion_matrix(truth, rounded)).all()
    assert scores.band_bias(found)["under 2.75"] > 0.2 > -0.1 > scores.band_bias(found)["over 3.5"]


def test_more_views_of_the_same_cows_narrow_no_interval():
    for views in (1, 8):
        found = predictions(100, views)
        low, high = scores.bootstrap(found.groups, lambda rows, found=found: scores.agreement(found[rows]))[
            "bias"
        ]
        assert high - low == pytest.approx(2 * 1.96 * (found.predicted - found.truth).std() / 10, rel=0.15)


def test_the_interval_holds_nine_new_cows_in_ten():
    new = predictions(4000, seed=1)
    assert np.mean(
        np.abs(new.predicted - new.truth) <= scores.interval_reach(predictions(400))
    ) == pytest.approx(0.9, abs=0.03)
    assert scores.crossed_coverage(predictions(400, 3)) == pytest.approx(0.9, abs=0.02)


def test_repeatability_recovers_a_known_value_past_its_fixed_effects(tmp_path):
    rng, cow, visit = np.random.default_rng(0), np.repeat(np.arange(250), 3), np.tile(np.arange(3), 250)
    week, scorer = rng.uniform(1, 50, 750), rng.integers(2, size=750)
    bcs = (
        2.6
        + 0.3 * visit
        + 0.4 * scorer
        - 0.5 * np.sin(week / 16)
        + rng.normal(0, 0.06**0.5, 250)[cow]
        + rng.normal(0, 0.2, 750)
    )
    lines = [
        f"{c},{v},{w:.2f},{s},{b:.3f}\n" for c, v, w, s, b in zip(cow, visit, week, scorer, bcs, strict=True)
    ]
    (tmp_path / "a.csv").write_text("cow,round,week,evaluator,bcs\n" + "".join(lines))
    found = repeatability(read_scored(tmp_path / "a.csv").rows, bcs, cow)
    assert found.low < 0.6 < found.high < found.low + 0.16 and len(found.fixed_effects) == 3


def test_a_tables_own_predictions_on_icars_scale(tmp_path, rows):
    (tmp_path / "a.csv").write_text("cow;bcs;predicted\n1;3;4\n2;5;5\n3;7;6,5\n4;5;\n")
    figures = evaluate(tmp_path / "a.csv", tmp_path / "out", scale="1-9").figures
    assert (figures["per_cow"]["scorer"]["mae"], figures["per_cow"]["median"]["mae"], figures["refused"]) == (
        0.1875,
        0.5,
        0.25,
    )
    assert [row["predicted"] for row in rows(tmp_path / "out/predictions.csv")] == ["4.0", "5.0", "6.5", ""]


def test_resampled_average_precision_is_pycocotools_on_the_resampled_photos():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 200, (12, 4, 2))
    truths = [(np.c_[points, points + 40], np.zeros(4, int)) for points in corners]
    found = [Detections(true + rng.normal(0, 5, (4, 4)), rng.random((4, 1))) for true, _ in truths]
    drawn = [0, 3, 4, 5, 7, 8, 11]
    curve = boxes._Matches(boxes._evaluated(found, truths, 1).evalImgs).curve(np.bincount(drawn))
    expected = boxes.average_precision([found[i] for i in drawn], [truths[i] for i in drawn], ["cow"])
    assert (curve[0].mean(), curve.mean()) == pytest.approx((expected["map50"], expected["map50_95"]))
    sure = [
        replace(one, boxes=true, scores=np.ones((4, 1)))[:3]
        for one, (true, _) in zip(found, truths, strict=True)
    ]
    assert boxes.box_confusion(sure, truths, 1).tolist() == [[36, 12], [0, 0]]
