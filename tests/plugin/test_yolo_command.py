"""The stock `yolo` command, in new processes that import nothing of ours."""

import csv

import numpy as np
import onnxruntime
import pytest
import torch
from ultralytics import YOLO

from cbr_yolo.media.writer import write_video
from cbr_yolo.runtime.load import find_checkpoint, load_detector
from cbr_yolo.simulate.pen import DEMO_PEN

QUICK = ["imgsz=64", "epochs=1", "batch=4", "plots=False", "name=run"]


def test_the_papers_recipe_trains_and_its_checkpoint_validates(command, make_dataset, root, tmp_path):
    data = make_dataset(names=["a", "b", "c"])
    recipe, model = root / "cfg/paper-recipe.yaml", root / "cfg/cbr-yolo.yaml"
    log = command(
        "yolo", "train", f"cfg={recipe}", f"model={model}", f"data={data}", f"project={tmp_path}", *QUICK
    ).stdout
    assert all(words in log for words in ("SGD(lr=0.01, momentum=0.937)", "GaussNoise(", "weathering 50%"))
    best = tmp_path / "run/weights/best.pt"
    assert YOLO(best).model.model[-1].nc == 3
    log = command(
        "yolo",
        "val",
        f"model={best}",
        f"data={data}",
        f"project={tmp_path}",
        "plots=False",
        ULTRALYTICS_SAFE_LOAD="1",
    ).stdout
    assert "mAP50" in log


@pytest.mark.parametrize("mode", ["predict", "track"])
def test_predict_and_track_find_cows(command, tmp_path, mode):
    write_video(tmp_path / "pen.mp4", zip([0, 0.1, 0.2], [next(DEMO_PEN.frames(1))[1]] * 3, strict=True), 10)
    options = [
        f"model={find_checkpoint('cbr-yolo')}",
        f"source={tmp_path / 'pen.mp4'}",
        f"project={tmp_path}",
        "name=run",
    ]
    command(
        "yolo", mode, *options, "save=False", "save_txt=True", "agnostic_nms=True", "tracker=bytetrack.yaml"
    )
    rows = np.loadtxt(tmp_path / "run/labels/pen_3.txt")
    assert rows.shape == (len(DEMO_PEN.actors), 6 if mode == "track" else 5)


def test_export_gives_the_training_models_answers(command, tmp_path):
    (tmp_path / "m.pt").write_bytes(find_checkpoint("cbr-yolo").read_bytes())
    command("yolo", "export", "model=m.pt", "format=onnx", "imgsz=128", cwd=tmp_path)
    x = torch.rand(1, 3, 128, 128)
    (exported,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"images": x.numpy()})
    np.testing.assert_allclose(exported, YOLO(tmp_path / "m.pt").model(x)[0], atol=0.02)


def test_the_documented_example_adds_a_layer_and_a_loss(command, make_dataset, root, tmp_path, monkeypatch):
    examples = root / "docs/examples"
    monkeypatch.setenv("CBR_YOLO_PLUGINS", str(examples / "my_parts.py"))
    command(
        "yolo",
        "train",
        f"model={examples / 'my-model.yaml'}",
        f"data={make_dataset()}",
        f"project={tmp_path}",
        *QUICK,
    )
    assert b"my_parts\nSqueezeExcite" in (tmp_path / "run/weights/best.pt").read_bytes()
    assert load_detector(tmp_path / "run").card.strides == [8, 16]


def test_the_chosen_loss_is_the_one_that_is_optimized(command, make_dataset, root, tmp_path):
    """Against a flat overlap of 0.25, the logged loss is known, and the box branch must get no gradient."""
    (tmp_path / "flat.py").write_text(
        "from cbr_yolo.plugin.registry import register_box_loss\n"
        "@register_box_loss\n"
        "def flat(predicted, true, image_size):\n"
        "    return predicted[:, 0] * 0 + 0.25\n"
    )
    moved = {}
    for loss in ("flat", "inner_mpdiou"):
        model = tmp_path / f"{loss}.yaml"
        model.write_text(
            (root / "cfg/cbr-yolo.yaml").read_text().replace("box_loss: inner_mpdiou", f"box_loss: {loss}")
        )
        options = [
            "dfl=0",
            "box=2",
            "optimizer=SGD",
            "mosaic=0",
            "scale=0",
            "nbs=4",
            f"project={tmp_path / loss}",
        ]
        command(
            "yolo",
            "train",
            f"model={model}",
            f"data={make_dataset()}",
            *QUICK,
            *options,
            CBR_YOLO_PLUGINS=str(tmp_path / "flat.py"),
        )
        moved[loss] = (
            (YOLO(tmp_path / loss / "run/weights/last.pt").model.model[-1].box.bias != 1).any().item()
        )
    (row,) = csv.DictReader((tmp_path / "flat/run/results.csv").read_text().splitlines())
    assert float(row["train/box_loss"]) == pytest.approx(2 * 0.75)
    assert moved == {"flat": False, "inner_mpdiou": True}


def test_a_stock_model_trains_exactly_as_it_does_without_us(command, make_dataset, tmp_path):
    script = """
import hashlib, sys
if sys.argv[1] == "without":
    sys.meta_path[:] = [finder for finder in sys.meta_path if "cbr_yolo" not in type(finder).__module__]
import torch
from ultralytics import YOLO
torch.manual_seed(0)
model = YOLO("yolov8n.yaml")
model.train(data=sys.argv[2], imgsz=64, epochs=2, batch=4, plots=False, project=sys.argv[3], close_mosaic=1)
weights = b"".join(tensor.numpy().tobytes() for tensor in model.model.state_dict().values())
print("cbr_yolo.plugin.trainer" in sys.modules, torch.get_num_threads(), hashlib.sha256(weights).hexdigest())
"""
    data = make_dataset()
    ours, stock = (
        command("python", "-c", script, how, data, tmp_path).stdout.split()[-3:]
        for how in ("with", "without")
    )
    assert (ours[0], stock[0]) == ("True", "False")
    assert ours[1:] == stock[1:]


@pytest.mark.parametrize(
    "first", ["cbr_yolo.nn.lmfd", "ultralytics.nn.modules", "ultralytics.data", "cbr_yolo.plugin.registry"]
)
def test_any_import_order_works(command, first):
    script = (
        f"import {first}; from ultralytics import YOLO; print(YOLO('cbr-yolo.yaml').model.model[-1].type)"
    )
    assert command("python", "-c", script).stdout.split()[-1] == "cbr_yolo.nn.lmfd.LMFDDetect"


def test_the_hook_imports_nothing_heavy(command):
    loaded = set(command("python", "-c", "import sys; print(*sys.modules)").stdout.split())
    assert "cbr_yolo.plugin.hook" in loaded
    assert not loaded & {"numpy", "torch", "ultralytics"}
