"""Faster gradients for depthwise convolutions on a CPU.

oneDNN has a tuned kernel for their weight gradient only up to three columns wide, and none for a
strided input gradient in bfloat16. Its fallbacks are 5 to 30 times slower, and StarNet is all 7x7.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

TUNED_COLUMNS = 3


def _gradient(which: int, upstream: Tensor, x: Tensor, weight: Tensor, stride: Any, padding: Any) -> Tensor:
    """The gradient of the input (0) or the weight (1)."""
    wanted = [which == 0, which == 1, False]
    arguments = None, stride, padding, (1, 1), False, (0, 0), len(weight), wanted
    return torch.ops.aten.convolution_backward(upstream, x, weight, *arguments)[which]


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: Any, padding: Any
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.geometry = stride, padding
        return F.conv2d(x, weight, bias, stride, padding, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (stride, padding) = ctx.saved_tensors, ctx.geometry
        upstream = upstream.contiguous(memory_format=torch.channels_last)
        precision = torch.float32 if max(stride) > 1 else x.dtype
        for_input = _gradient(0, *(part.to(precision) for part in (upstream, x, weight)), stride, padding)  # type: ignore[call-arg]
        if weight.shape[3] <= TUNED_COLUMNS:
            for_weight = _gradient(1, upstream, x, weight, stride, padding)
        else:
            # Each strip of the kernel is a narrow convolution of the input, shifted sideways.
            padded = F.pad(x, (padding[1], padding[1], padding[0], padding[0]))
            reach = (upstream.shape[3] - 1) * stride[1]
            strips = []
            for index, strip in enumerate(weight.split(TUNED_COLUMNS, 3)):
                view = padded.narrow(3, index * TUNED_COLUMNS, reach + strip.shape[3])
                strips.append(
                    _gradient(
                        1, upstream, view.contiguous(memory_format=torch.channels_last), strip, stride, (0, 0)
                    )
                )
            for_weight = torch.cat(strips, 3)
        return for_input, for_weight, upstream.sum((0, 2, 3)) if ctx.needs_input_grad[2] else None, None, None


class FastDepthwise(TorchFunctionMode):
    """Within this context, each depthwise `nn.Conv2d` that is being trained gets those gradients."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is torch.conv2d and len(args) == 7:
            x, weight, bias, stride, padding, dilation, groups = args
            plain = dilation == (1, 1) and not isinstance(padding, str)
            if plain and weight.requires_grad and groups == len(weight) == x.shape[1]:
                kind = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
                bias = bias if bias is None else bias.to(kind)
                return _Depthwise.apply(x.to(kind), weight.to(kind), bias, stride, padding)
        return func(*args, **(kwargs or {}))
