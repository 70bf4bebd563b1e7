import pytest
import torch
from torch import nn

from cbr_yolo.nn.depthwise import FastDepthwise
from cbr_yolo.nn.lska import LSKA
from cbr_yolo.nn.mcfp import ParallelDepthwise


def test_parallel_kernels_equal_the_sum_of_their_branches():
    layer, x = ParallelDepthwise(6, (5, 7, 9, 11)), torch.randn(2, 6, 13, 17)
    expected = x + sum(branch(x) for branch in layer.branches)
    torch.testing.assert_close(layer(x), expected)
    torch.testing.assert_close(layer.merged()(x), expected)
    gradients = [
        torch.autograd.grad(y.square().mean(), list(layer.parameters())) for y in (layer(x), expected)
    ]
    torch.testing.assert_close(*gradients)


def test_lska_sees_eleven_pixels_each_way():
    x = torch.randn(1, 2, 21, 21, requires_grad=True)
    LSKA(2)(x)[0, 0, 10, 10].backward()
    assert x.grad[0, 0].nonzero().tolist() == [[y, x] for y in range(5, 16) for x in range(5, 16)]


@pytest.mark.parametrize(
    ("kernel", "stride"), [((3, 3), 1), ((3, 3), 2), ((5, 5), 2), ((7, 7), 1), ((1, 5), 1), ((11, 11), 1)]
)
@pytest.mark.parametrize("width", [14, 15])
def test_fast_depthwise_gradients_equal_torchs(kernel, stride, width):
    torch.manual_seed(0)
    conv = nn.Conv2d(8, 8, kernel, stride, [k // 2 for k in kernel], groups=8)
    x = torch.randn(2, 8, 12, width, requires_grad=True)
    with FastDepthwise():
        fast = conv(x)
    assert "Depthwise" in fast.grad_fn.name()
    gradients = [torch.autograd.grad(y.square().mean(), [x, *conv.parameters()]) for y in (fast, conv(x))]
    torch.testing.assert_close(*gradients)
