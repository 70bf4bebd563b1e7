import copy

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from ultralytics import YOLO
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel, yaml_model_load

from cbr_yolo.nn.mcfp import ParallelDepthwise
from cbr_yolo.runtime.load import find_checkpoint


def test_the_papers_size():
    model = DetectionModel("cbr-yolo.yaml", nc=4, verbose=False).eval()
    with FlopCounterMode(display=False) as counter:
        model(torch.zeros(1, 3, 640, 640))
    assert 1.2e6 <= sum(p.numel() for p in model.parameters()) <= 1.5e6
    assert 4e9 < counter.get_total_flops() <= 5.3e9


@pytest.mark.parametrize("config", ["cbr-yolo.yaml", "cbr-yolo-fast.yaml"])
def test_builds_by_bare_name_for_any_class_count(config):
    assert YOLO(config).task == "detect"
    model = DetectionModel(config, nc=7, verbose=False).eval()
    assert model.stride.tolist() == [8, 16, 32]
    assert model(torch.zeros(1, 3, 64, 96))[0].shape == (1, 4 + 7, 8 * 12 + 4 * 6 + 2 * 3)


def test_a_configs_activation_does_not_leak_into_the_next_model():
    DetectionModel("cbr-yolo-fast.yaml", verbose=False)
    assert isinstance(DetectionModel("yolov8n.yaml", verbose=False).model[0].act, torch.nn.SiLU)


def test_merging_keeps_the_answers():
    model = YOLO(find_checkpoint("cbr-yolo")).model.eval()
    merged, x = copy.deepcopy(model).fuse(verbose=False), torch.rand(1, 3, 128, 160)
    assert not any(isinstance(m, ParallelDepthwise | torch.nn.BatchNorm2d) for m in merged.modules())
    torch.testing.assert_close(merged(x)[0], model(x)[0], atol=0.01, rtol=1e-3)


def criterion(config, **settings):
    model = DetectionModel({**yaml_model_load(config), **settings}, verbose=False)
    model.args = get_cfg()
    return model.init_criterion()


def test_a_stock_model_can_choose_a_loss_in_any_spelling():
    both = criterion("yolo26n.yaml", box_loss="Inner-MPDIoU", box_loss_args={"ratio": 1.2})
    for loss in (both.one2many, both.one2one):
        assert (loss.bbox_loss.overlap.func.__name__, loss.bbox_loss.overlap.keywords) == (
            "inner_mpdiou",
            {"ratio": 1.2},
        )


def test_an_unknown_loss_is_refused():
    with pytest.raises(ValueError, match="unknown box_loss 'wiou': choose from ciou"):
        criterion("cbr-yolo.yaml", box_loss="wiou")
