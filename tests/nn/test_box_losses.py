import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou, complete_box_iou
from ultralytics.utils.loss import BboxLoss

from cbr_yolo.nn.box_losses import OverlapLoss, ciou, inner_iou, inner_mpdiou, mpdiou

PREDICTED, TRUE = torch.tensor([[10.0, 10, 50, 30]]), torch.tensor([[20.0, 10, 60, 50]])
IMAGE = torch.tensor([200.0, 100])

# They share 30 x 20 of a union of 800 + 1600 - 600.
IOU = 600 / 1800
# At 0.7 they become (16, 13, 44, 27) and (26, 16, 54, 44), and share 18 x 11.
INNER = 198 / (28 * 14 + 28 * 28 - 198)
CORNERS = (10**2 + 0**2 + 10**2 + 20**2) / (200**2 + 100**2)
SHAPE = 4 / math.pi**2 * (math.atan(1) - math.atan(2)) ** 2
COMPLETE = IOU - (10**2 + 10**2) / (50**2 + 40**2) - SHAPE**2 / (1 - IOU + SHAPE)

boxes = st.tuples(*[st.floats(0, 200)] * 2, *[st.floats(2, 200)] * 2).map(
    lambda b: torch.tensor([[b[0], b[1], b[0] + b[2], b[1] + b[3]]])
)


@pytest.mark.parametrize(
    ("overlap", "expected"),
    [(ciou, COMPLETE), (inner_iou, INNER), (mpdiou, IOU - CORNERS), (inner_mpdiou, INNER - CORNERS)],
)
def test_equals_its_equation(overlap, expected):
    assert overlap(PREDICTED, TRUE, IMAGE).item() == pytest.approx(expected, abs=1e-6)


@given(boxes, boxes)
def test_agrees_with_torchvision(a, b):
    assert inner_iou(a, b, IMAGE, ratio=1).item() == pytest.approx(box_iou(a, b).item(), abs=1e-4)
    assert ciou(a, b, IMAGE).item() == pytest.approx(complete_box_iou(a, b).item(), abs=1e-4)


@pytest.mark.parametrize("stride", [8.0, 16.0, 32.0])
def test_the_same_pixels_cost_the_same_at_every_stride(stride):
    one = torch.ones(1, 1, 1)
    arguments = (
        *(
            torch.zeros(1, 1, 64),
            PREDICTED[None] / stride,
            torch.tensor([[30.0, 20]]) / stride,
            TRUE[None] / stride,
        ),
        *(one, one.sum(), one[0].bool(), IMAGE.flip(0), torch.tensor([[stride]])),
    )
    box, distance = OverlapLoss(BboxLoss(16), inner_mpdiou)(*arguments)
    assert box.item() == pytest.approx(1 - INNER + CORNERS, abs=1e-6)
    assert distance.item() == pytest.approx(math.log(16))  # cross entropy of a flat guess
