import json

import numpy as np
import pytest
import yaml
from distributed import LocalCluster
from wandb.proto.wandb_internal_pb2 import Record

from cbr_yolo.benchmark.cost import count_parameters
from cbr_yolo.benchmark.entries import choose_entries
from cbr_yolo.benchmark.run import run_benchmark
from cbr_yolo.benchmark.trial import config_of
from cbr_yolo.data.yolo import write_boxes
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import shrink, write_photo
from cbr_yolo.training.dashboard import save_layout
from cbr_yolo.training.detectors import build_detector

FAMILIES = ["cbr-yolo-fast", "ssd", "faster-rcnn", "yolov7-tiny", "yolo26n"]
TINY = {"epochs": 1, "side_px": 64, "batch": 2}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for number in range(6):
        photo = folder / "images" / ("train" if number < 4 else "val") / f"{number}.png"
        write_photo(photo, shrink(np.random.default_rng(number).integers(0, 255, (16, 16, 3), np.uint8), 4))
        write_boxes(photo, np.array([[0.2, 0.2, 0.8, 0.7]]), [number % 2])
    (folder / "data.yaml").write_text(
        yaml.safe_dump({"train": "images/train", "val": "images/val", "names": ["a_$1", "<b>"]})
    )
    return folder / "data.yaml"


def test_peers_have_their_makers_size_or_name_their_variant():
    entries = choose_entries("detectors")
    assert len(entries) == 16
    for name, entry in entries.items():
        if "makers" in entry and ("variant" not in entry or name == "yolov7-tiny"):
            assert count_parameters(build_detector(entry["config"], list(range(80)), 640)) == pytest.approx(
                entry["makers"], rel=0.03
            )


def test_the_ablations_run_from_yolov8n_to_cbr_yolo():
    sizes = {
        name: count_parameters(build_detector(config_of(entry), "abcd", 640))
        for name, entry in choose_entries("ablations").items()
    }
    assert [sizes["table6-1"], sizes["table6-9"]] == [
        count_parameters(build_detector(name, "abcd", 640)) for name in ("yolov8n.yaml", "cbr-yolo.yaml")
    ]
    assert len(set(sizes.values())) == len(sizes) - 3  # only the other three losses change no layer


def test_one_model_of_each_family_trains_and_a_broken_one_stops_nothing(data, page, rows, tmp_path):
    (tmp_path / "broken.yaml").write_text("nc: 1\nbackbone: [[-1, 1, Nonsense, []]]\nhead: []")
    result = run_benchmark(data, tmp_path / "out", models=[str(tmp_path / "broken.yaml"), *FAMILIES], **TINY)
    assert [failure.subject for failure in result.failures] == ["broken"]
    table = rows(tmp_path / "out/results.csv")
    assert [
        row["model"] for row in table if row["map50"] and float(row["latency_ms"]) > 0 < float(row["gflops"])
    ] == FAMILIES
    assert r"a\_\$1" in (tmp_path / "out/per-class.tex").read_text()
    page.goto(result.report.as_uri())
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 5 + 2 * len(
        FAMILIES
    )


def offline_records(file):
    """A `.wandb` file is a LevelDB log: blocks of 32 KiB, in which a record may come in pieces."""
    data, at, record = file.read_bytes(), 7, b""
    while at + 7 <= len(data):
        at += -at % 32768 if -at % 32768 < 7 else 0
        length, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        record, at = record + data[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):
            yield Record.FromString(record)
            record = b""


def test_a_sweep_logs_to_wandb_then_resumes_on_a_cluster(data, rows, tmp_path, monkeypatch):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "wandb"))
    monkeypatch.setenv("WANDB_MODE", "offline")
    first = run_benchmark(data, tmp_path / "out", models=["cbr-yolo-fast"], wandb="cows", **TINY)
    model = tmp_path / "out/models/cbr-yolo-fast-seed0"
    records = list(offline_records(next(model.glob("wandb/offline-*/*.wandb"))))
    logged = [
        ("/".join(item.nested_key) or item.key, item.value_json)
        for record in records
        for item in record.history.item
    ]
    assert [json.loads(value) for key, value in logged if key == "loss"] == pytest.approx(
        json.loads((model / "losses.json").read_text())
    )
    assert json.loads(dict(logged)["map50"]) == first.rows[0]["map50"] and "predictions/path" in dict(logged)
    assert {(r.run.project, r.run.run_group) for r in records if r.HasField("run")} == {("cows", "out")}
    assert "model" in [record.artifact.type for record in records]
    assert next((tmp_path / "out/wandb").rglob("results*.table.json")).read_text().count("cbr-yolo-fast") == 1

    trained_at = (model / "model.pt").stat().st_mtime_ns
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        again = run_benchmark(
            data,
            tmp_path / "out",
            models=["cbr-yolo-fast"],
            weather=True,
            scheduler=cluster.scheduler_address,
            **TINY,
        )
    assert (again.failures, (model / "model.pt").stat().st_mtime_ns) == ([], trained_at)
    weathers = rows(tmp_path / "out/weather.csv")
    assert len(weathers) == 1 + 3 * (6 + 3) and all(
        row["map50_trained_with"] and row["map50_trained_without"] for row in weathers
    )


def test_the_dashboards_layout(monkeypatch):
    from wandb_workspaces.workspaces import Workspace

    saved = []
    monkeypatch.delenv("WANDB_MODE", raising=False)
    monkeypatch.setattr(Workspace, "save", lambda self: saved.append(self._to_model()) or self)
    monkeypatch.setattr(Workspace, "url", "address")
    assert save_layout("farm/cows:group") == "address"
    assert (saved[0].entity, saved[0].project) == ("farm", "cows") and "latency_ms" in saved[
        0
    ].model_dump_json()


def test_a_leaky_dataset_is_refused_before_training(make_dataset, tmp_path):
    with pytest.raises(InputError, match="near-duplicates"):
        run_benchmark(make_dataset(), tmp_path / "out", **TINY)
    assert not (tmp_path / "out").exists()
