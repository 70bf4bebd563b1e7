import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from ultralytics.nn.tasks import DetectionModel

from cbr_yolo.data.boxes import iou
from cbr_yolo.nn.precision import standardize
from cbr_yolo.training import barns, loop
from cbr_yolo.training.mosaic import Mosaics, Picture
from cbr_yolo.training.shipped_yolo import copy_backbone


class Line(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.slope = torch.nn.Parameter(torch.zeros(1))

    def forward(self, batch):
        return (self.slope * batch["x"] - 3 * batch["x"]).square().mean()


def test_an_interrupted_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    def make_batch(count, rng):
        return {"x": torch.tensor(rng.random(count), dtype=torch.float32)}

    def interrupt(stage, done, total):
        if done == 40:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    schedule, whole, resumed, steps = loop.Schedule(100, 4, 0.2), Line(), Line(), []
    loop.fit(whole, make_batch, schedule, tmp_path / "whole.state")
    with pytest.raises(KeyboardInterrupt):
        loop.fit(Line(), make_batch, schedule, tmp_path / "broken.state", progress=interrupt)
    loop.fit(
        resumed,
        make_batch,
        schedule,
        tmp_path / "broken.state",
        progress=lambda _, done, __: steps.append(done),
    )
    assert steps == list(range(40, 101))
    assert resumed.slope.item() == whole.slope.item() == pytest.approx(3, abs=0.05)


def red_box(image):
    rows, columns = np.nonzero((image[..., 0] > 100) & (image[..., 1:].max(2) < 0.25 * image[..., 0]))
    return np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])


def oval():
    y, x = np.mgrid[-1:1:60j, -1:1:100j]
    return (x**2 + y**2 < 1)[..., None] * np.array([255, 0, 0, 255], np.uint8)


@given(st.integers(0, 10**6))
def test_a_mosaics_boxes_stay_on_their_cows(seed):
    image = np.pad(oval()[..., :3], ((100, 140), (150, 150), (0, 0)))
    picture = Mosaics([Picture(image, np.array([[150.0, 100, 250, 160]]), np.array([2]))], (0.6, 1.5)).draw(
        (320, 256), np.random.default_rng(seed)
    )
    assert set(picture.classes) <= {2}
    for box in picture.boxes:
        x1, y1, x2, y2 = box.round().astype(int)
        assert (picture.image[y1:y2, x1:x2, 0] > 200).mean() > 0.5


@given(st.integers(0, 3))
def test_a_turned_pictures_box_stays_on_its_cow(quarters):
    image = np.pad(oval()[..., :3], ((10, 70), (30, 5), (0, 0)))
    picture = Picture(image, red_box(image), np.array([0])).turned(quarters)
    np.testing.assert_allclose(picture.boxes, red_box(picture.image))


def test_a_pasted_cows_box_is_its_outline(monkeypatch):
    for name in ("draw_rails", "draw_divider"):
        monkeypatch.setattr(barns, name, lambda *_: None)
    monkeypatch.setattr(barns, "MOST_COWS", 1)
    sprites = [barns.Sprite(oval(), c, from_above=up, real=False) for c in (0, 3) for up in (False, True)]
    barn = barns.Barns(sprites, [np.full((8, 8, 3), 90, np.uint8)])
    pictures = [barn.draw((320, 256), np.random.default_rng(seed)) for seed in range(80)]
    overlaps = [iou(p.boxes, red_box(p.image)).item() for p in pictures if len(p.boxes) == 1]
    assert len(overlaps) >= 5
    assert np.median(overlaps) > 0.95


def test_the_fast_backbone_computes_what_timms_does(tmp_path, monkeypatch):
    torch.manual_seed(0)
    source = timm.create_model("mobilenetv4_conv_small")
    x = torch.rand(2, 3, 64, 64)
    for _ in range(30):
        source(standardize(x))
    (tmp_path / "mobilenetv4_conv_small").mkdir()
    safetensors.torch.save_file(source.state_dict(), tmp_path / "mobilenetv4_conv_small/model.safetensors")
    monkeypatch.setenv("CBR_YOLO_MODELS", str(tmp_path))
    model = DetectionModel("cbr-yolo-fast.yaml", verbose=False).eval()
    copy_backbone(model, "timm/mobilenetv4_conv_small")
    for module in model.modules():
        module.eps = 1e-5
    source.eval()
    stem = source.bn1(source.conv_stem(standardize(x)))
    # The first row and column differ, because padding with zero means black here and gray there.
    torch.testing.assert_close(model.model[0](x)[..., 1:, 1:], stem[..., 1:, 1:], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(model.model[1:13](stem), source.blocks[:4](stem), atol=1e-3, rtol=1e-3)
