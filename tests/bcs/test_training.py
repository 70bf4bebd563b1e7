import json

import numpy as np
import pytest
import torch

from cbr_yolo.bcs.depth.run import score_depth
from cbr_yolo.bcs.evaluate import evaluate
from cbr_yolo.bcs.images import score_images
from cbr_yolo.bcs.judging import flagged
from cbr_yolo.benchmark.run import run_benchmark
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import read_photo, write_photo
from cbr_yolo.nn.classifier import distillation_loss, ordinal_loss
from cbr_yolo.nn.dense_ssd import DenseInception
from cbr_yolo.paths import WEIGHTS
from cbr_yolo.runtime.load import load_detector
from cbr_yolo.training import pretrained
from cbr_yolo.training.explain import explain, grad_cam
from cbr_yolo.training.scorers.networks import build_network
from cbr_yolo.training.scorers.recipes import find_recipe
from cbr_yolo.training.scorers.run import train_scorer
from cbr_yolo.training.tail import train_tail

PUBLISHED_M = {
    "a1": 4.01,
    "a2": 4.22,
    "a3": 4.08,
    "a5": 5.65,
    "a8": 5.86,
    "student": 2.23,
    "mobilenetv3-large": 4.21,
    "mobilenetv3-small": 1.52,
    "squeezenet": 0.73,
    "shufflenet": 1.26,
}


@pytest.fixture
def no_download(monkeypatch):
    monkeypatch.setattr(
        "cbr_yolo.training.scorers.networks.load_backbone",
        lambda name, _, **options: pretrained.load_backbone(name, False, **options),
    )


@pytest.mark.parametrize("method", PUBLISHED_M)
def test_the_scorers_have_their_published_sizes(method):
    network = build_network(find_recipe("scorer", method), 5)
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(PUBLISHED_M[method], rel=0.02)


def test_the_improved_ssd_has_its_published_shapes_and_is_no_larger():
    backbone, shapes = DenseInception().eval(), []
    for transition in backbone.transitions:
        transition.register_forward_hook(
            lambda _, inputs, found: shapes.append((found.shape[2], found.shape[1]))
        )
    backbone(torch.zeros(1, 3, 448, 448))
    assert shapes == [(224, 32), (112, 64), (56, 128), (28, 128), (14, 128), (7, 128)]
    assert [len(block) for block in backbone.blocks] == [6] * 6 and (
        WEIGHTS / "tail/model.onnx"
    ).stat().st_size < 23.1e6


def test_losses_and_grad_cam_worked_by_hand():
    scores = torch.tensor([3, 3.25, 3.5])
    target = torch.tensor([1, np.exp(-1), np.exp(-4)]) / (1 + np.exp(-1) + np.exp(-4))
    logits = torch.tensor([[0.5, 0.3, 0.2]]).log()
    assert ordinal_loss(logits, torch.tensor([0]), scores).item() == pytest.approx(
        -(target * logits[0]).sum().item()
    )
    assert distillation_loss(torch.zeros(1, 3), 4 * logits).item() == pytest.approx(
        16 * (logits.exp() * (logits + np.log(3))).sum().item(), rel=1e-4
    )
    found = torch.tensor([[[[4.0, 0], [0, 0]], [[0, 0], [0, 8]]]], requires_grad=True)
    assert grad_cam([found], found[0, 0].mean() - found[0, 1].mean(), (2, 2)).tolist() == [[1, 0], [0, 0]]


def test_a_score_near_or_past_the_trained_range_is_flagged():
    said = [flagged(bcs, 0.25, [2.5, 3.5]) for bcs in (3, 3.45, 3.9)]
    assert [(one.status, one.low) for one in said] == [
        ("ok", 2.75),
        ("edge of trained range", 3.2),
        ("outside trained range", None),
    ]


@pytest.mark.parametrize(
    ("family", "data", "mae", "spearman"),
    [("scorer", "topdown-bcs", 0.354, 0.4), ("depth", "depth-bcs", 0.135, 0.6)],
)
def test_the_default_recipes_on_real_cows(shared, tmp_path, family, data, mae, spearman):
    figures = train_scorer(shared / data, tmp_path, family=family, repeats=5).evaluation.figures
    assert figures["per_cow"]["scorer"]["mae"] < mae and figures["per_cow"]["scorer"]["spearman"] > spearman
    assert 0.85 < figures["coverage"] < 0.95
    assert "flatter" in evaluate(shared / data, tmp_path / "again", scorer=tmp_path).summary[-1]


@pytest.mark.parametrize("method", ["student", "ordinal"])
def test_a_network_trains_scores_and_explains_itself(photos, no_download, tmp_path, method):
    card = train_scorer(photos, tmp_path / "model", method=method, epochs=1, side_px=64).card
    assert (card.scores, card.view, card.validated_on) == ([2, 3, 4], "tail", "unseen cows")
    run = score_images(photos / "0.jpg", tmp_path / "out", scorer=tmp_path / "model")
    assert 2 <= run.findings[0].score.bcs <= 4 and card.beats_median == (not run.notes)
    assert explain(tmp_path / "model", photos / "0.jpg", tmp_path / "why") == []
    assert read_photo(tmp_path / "why/explained/0.jpg.jpg").shape[1] == 2 * 324


def test_whole_photos_without_cow_ids_and_with_meaningless_scores(photos, no_download, tmp_path):
    for number in range(12):
        write_photo(
            tmp_path / "data" / ("3.0", "3.0", "4.0")[number // 4] / f"{number}.jpg",
            read_photo(photos / "0.jpg"),
        )
    trained = train_scorer(
        tmp_path / "data",
        tmp_path / "model",
        method="squeezenet",
        whole=True,
        epochs=1,
        side_px=64,
        split="folds",
    )
    said = " ".join(trained.evaluation.summary)
    assert "did not beat" in said and "not validated on unseen cows" in said
    assert score_images(photos / "0.jpg", tmp_path / "out", scorer=tmp_path / "model").findings[0].place == [
        0,
        0,
        640,
        360,
    ]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["0.jpg,1,3", "gone.jpg,2,3", "lost.jpg,3,3"], "rows 3, 4: file 'gone.jpg' is missing"),
        (["0.jpg,1,3", "1.jpg,2,32.5"], "row 3: bcs '32.5' is off the scale"),
        ([f"{n}.jpg,{n % 2},3" for n in range(9)], "too few cows to split"),
    ],
)
def test_a_bad_table_is_refused_before_any_work(photos, tmp_path, lines, message):
    (tmp_path / "a.csv").write_text("file,cow,bcs,folder\n" + "".join(f"{line},{photos}\n" for line in lines))
    with pytest.raises(InputError, match=message):
        train_scorer(tmp_path / "a.csv", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_locator_whose_class_is_the_score(photos, tmp_path):
    card = train_tail(photos, tmp_path / "model", score_classes=True, epochs=10)
    assert card.classes == ["2.0", "3.0", "4.0"] and card.about["figures"]["mean_iou"] > 0.5
    assert (
        2
        <= score_images(photos / "0.jpg", tmp_path / "out", locator=tmp_path / "model").findings[0].score.bcs
        <= 4
    )
    with pytest.raises(InputError, match="no tail locator"):
        score_images(photos, tmp_path / "other", locator=load_detector())


@pytest.mark.parametrize(
    ("family", "method"), [("depth", "model8"), ("depth", "hollows"), ("contour", "pls-regressor")]
)
def test_depth_methods_train_and_score(depth_frames, no_download, tmp_path, family, method):
    options = {"epochs": 1, "side_px": 64} if method == "model8" else {}
    trained = train_scorer(depth_frames, tmp_path / "model", family=family, method=method, **options)
    thin, fat = (
        one.score.bcs
        for one in score_depth(
            [depth_frames / "0.png", depth_frames / "2.png"], tmp_path / "out", scorer=tmp_path / "model"
        ).findings
    )
    assert (1.7 < thin < 2.4 < 3.6 < fat < 4.3 and trained.card.beats_median) or (options and 2 <= thin <= 4)
    assert explain(tmp_path / "model", depth_frames / "0.png", tmp_path / "why") == []


@pytest.mark.parametrize("method", ["pls-regressor", "mlp-regressor", "search"])
def test_a_table_of_features_with_predictors_on_icars_scale(tmp_path, method):
    rng, cow = np.random.default_rng(0), np.arange(90)
    fat, scorer = rng.integers(3, 7, 90), rng.integers(2, size=90)
    lines = [
        f"{c},h{c % 3},{s},{f + s},{f + rng.normal(0, 0.2):.2f},{rng.normal():.2f},x\n"
        for c, f, s in zip(cow, fat, scorer, strict=True)
    ]
    (tmp_path / "a.csv").write_text("cow,herd,evaluator,bcs,width,noise,remark\n" + "".join(lines))
    train_scorer(
        tmp_path / "a.csv",
        tmp_path / "model",
        family="contour",
        method=method,
        inputs="both",
        split="herds",
        scale="1-9",
    )
    figures = json.loads((tmp_path / "model/metrics.json").read_text())
    errors = {
        row["inputs"]: row["mae"] for row in figures["comparison"] if row["method"].endswith("regressor")
    }
    assert errors["both"] < errors["features"] < errors["predictors"]
    assert figures["classifier_agrees_with_regressor"]["within_0.5"] > 0.9
    assert (
        evaluate(tmp_path / "a.csv", tmp_path / "again", scorer=tmp_path / "model", scale="1-9").figures[
            "per_cow"
        ]["scorer"]["mae"]
        < 0.2
    )


def test_the_other_papers_tables(photos, depth_frames, rows, tmp_path, monkeypatch):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "wandb"))
    monkeypatch.setenv("WANDB_MODE", "offline")
    suites = {
        "depth": (depth_frames, ["hollows", "model2", "pls-classifier"]),
        "tail": (photos, ["improved-ssd"]),
    }
    for suite, (data, models) in suites.items():
        result = run_benchmark(
            data, tmp_path / suite, suite=suite, models=models, epochs=1, side_px=128, wandb="cows"
        )
        assert result.failures == []
        table = rows(tmp_path / suite / "results.csv")
        assert [
            row["model"] for row in table if row["mae"] and row["median_mae"] and row["latency_ms"]
        ] == models
        assert len(list((tmp_path / suite).glob("models/*/wandb/offline-*/*.wandb"))) == len(models)
