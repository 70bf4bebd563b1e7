import json
import os
import pickle
import shutil

import numpy as np
import pytest
import torch
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

from cbr_yolo.data.boxes import iou
from cbr_yolo.errors import InputError
from cbr_yolo.media.photos import fit_to
from cbr_yolo.runtime import load
from cbr_yolo.runtime.card import ModelCard
from cbr_yolo.runtime.cpu import CpuEngine
from cbr_yolo.runtime.detector import YoloDetector
from cbr_yolo.runtime.load import find_checkpoint, load_detector
from cbr_yolo.simulate.pen import DEMO_PEN
from cbr_yolo.training import package
from cbr_yolo.training.export import to_onnx
from cbr_yolo.training.torch_engine import TorchEngine


@pytest.fixture(scope="module")
def frames():
    return [image for _, image in DEMO_PEN.frames(0.5)]


@pytest.mark.parametrize("config", ["cbr-yolo.yaml", "cbr-yolo-fast.yaml", "yolov8n.yaml", "yolo26n.yaml"])
def test_the_exported_graph_gives_the_training_models_outputs_at_any_size(config, tmp_path):
    torch.manual_seed(0)
    model = DetectionModel(config, nc=4, verbose=False)
    images = [
        np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
        for shape in ((96, 160), (192, 64), (128, 128))
    ]
    with torch.no_grad():
        for _ in range(60):  # gives the random layers real statistics
            model(torch.rand(2, 3, 64, 64))
        expected = [model.eval()(torch.tensor(image).permute(2, 0, 1)[None] / 255)[1] for image in images]
    (tmp_path / "m.onnx").write_bytes(to_onnx(model).SerializeToString())
    engine = CpuEngine(tmp_path / "m.onnx")
    for image, outputs in zip(images, expected, strict=True):
        outputs = outputs.get("one2many", outputs)
        distances, logits = engine(image)
        np.testing.assert_allclose(logits, outputs["scores"][0], atol=0.01)
        np.testing.assert_allclose(distances, model.model[-1].dfl(outputs["boxes"])[0].detach(), atol=0.01)


@pytest.mark.parametrize("name", ["cbr-yolo", "cbr-yolo-fast"])
def test_our_boxes_are_ultralytics_boxes(name, frames):
    image, checkpoint = frames[0][28:], find_checkpoint(name)
    stock = (
        YOLO(checkpoint).predict(image[..., ::-1].copy(), agnostic_nms=True, conf=0.4, verbose=False)[0].boxes
    )
    for detector in (
        load_detector(name),
        YoloDetector(ModelCard.read(checkpoint.parent), TorchEngine(checkpoint, "cpu")),
    ):
        found = detector(image).sure()
        overlaps = iou(stock.xyxy.numpy(), found.boxes)
        assert overlaps.shape == (len(DEMO_PEN.actors),) * 2
        assert overlaps.max(1).min() > 0.88
        assert found.classes[overlaps.argmax(1)].tolist() == stock.cls.tolist()


def test_a_users_checkpoint_is_exported_once_and_quantized_on_their_frames(frames, tmp_path, monkeypatch):
    best = shutil.copyfile(find_checkpoint("behavior"), tmp_path / "best.pt")
    detector = load_detector(best, frames=lambda: frames)
    assert (detector.card.precision, len(detector(frames[0]).sure())) == ("int8", len(DEMO_PEN.actors))
    monkeypatch.setattr(load, "_export_in_child", None)
    assert load_detector(best).card == detector.card
    assert list(tmp_path.iterdir()) == [best]


def test_it_stays_float_if_int8_changes_its_answers_or_nothing_shows_that_it_does_not(
    frames, tmp_path, monkeypatch
):
    checkpoint, blank = find_checkpoint("behavior"), [np.zeros((360, 640, 3), np.uint8)] * 2
    assert package.package_model(checkpoint, tmp_path / "blank", blank).precision == "float32"
    quantize = package.quantize
    monkeypatch.setattr(
        package, "quantize", lambda graph, images: quantize(graph, [fit_to(blank[0], 64)[:32]])
    )
    assert package.package_model(checkpoint, tmp_path / "spoilt", frames).precision == "float32"
    assert len(load_detector(tmp_path / "spoilt")(frames[0]).sure()) == len(DEMO_PEN.actors)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"model": Trap()}, tmp_path / "trap.pt", pickle_module=pickle)
    with pytest.raises(InputError, match=r"trap\.pt: not a checkpoint that can be loaded safely"):
        load_detector(tmp_path / "trap.pt")
    assert not (tmp_path / "sprung").exists()


def test_a_card_from_a_later_release_is_refused(tmp_path):
    folder = shutil.copytree(find_checkpoint("behavior").parent, tmp_path / "model")
    (folder / "card.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="newer release"):
        load_detector(folder)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_finds_what_the_cpu_finds(frames):
    on_gpu, on_cpu = (load_detector(device=device)(frames[0]).sure() for device in ("cuda", "cpu"))
    assert len(on_gpu) == len(on_cpu)
    assert iou(on_gpu.boxes, on_cpu.boxes).max(1).min() > 0.9
