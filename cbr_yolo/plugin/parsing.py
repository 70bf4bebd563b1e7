"""Build a model YAML that names registered layers, without a copy of Ultralytics' parser.

The stock parser builds the model with a placeholder of the right width in each of our rows.
A blank image is then passed through, and each placeholder is replaced once its input is known.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from ultralytics.nn.modules import Conv, Detect
from ultralytics.utils import LOGGER
from ultralytics.utils.ops import make_divisible

from cbr_yolo.plugin import registry


def parse_model(stock: Callable[..., Any], d: dict[str, Any], ch: int, verbose: bool = True) -> Any:
    """Stand in for `ultralytics.nn.tasks.parse_model`. A YAML of stock layers goes straight to it."""
    known = registry.layers()
    rows = d["backbone"] + d["head"]
    if not any(name in known for _, _, name, _ in rows):
        return stock(d, ch, verbose)

    activation = safe_activation(d)
    depth, width, widest = _scaling(d)
    ours = {}
    stand_ins = list(rows)
    for index, (_, repeats, name, arguments) in enumerate(rows):
        if name in known:
            head = issubclass(known[name], Detect)
            c_out = d["nc"] if head else make_divisible(min(arguments[0], widest) * width, 8)
            ours[index] = known[name], max(round(repeats * depth), 1), [c_out, *arguments[1:]]
            stand_ins[index] = [-1, 1, "Index", [c_out]]
    model, saved = stock({**d, "backbone": stand_ins, "head": []}, ch, False)

    for index in ours:
        model[index].f = source = rows[index][0]
        saved += [i % index for i in (source if isinstance(source, list) else [source]) if i != -1]

    default_activation = Conv.default_act
    Conv.default_act = activation or default_activation
    try:
        _replace_placeholders(model, ours, ch, d.get("reg_max", 16))
    finally:
        Conv.default_act = default_activation
    if verbose:
        LOGGER.info(f"\n{'':>3}{'from':>20}{'n':>3}{'params':>10}  {'module':<22}arguments")
        for layer, (source, repeats, name, arguments) in zip(model, rows, strict=True):
            LOGGER.info(f"{layer.i:>3}{source!s:>20}{repeats:>3}{layer.np:>10}  {name:<22}{arguments}")
    return model, sorted(saved)


def safe_activation(d: dict[str, Any]) -> nn.Module | None:
    """A YAML's `activation`.

    Anything but one of torch's layers is refused, before Ultralytics can `eval` it.
    """
    from ultralytics.nn.tasks import _SafeLoad

    return _SafeLoad.activation(d["activation"]) if d.get("activation") else None


def _scaling(d: dict[str, Any]) -> tuple[float, float, float]:
    if scales := d.get("scales"):
        return scales[d.get("scale") or next(iter(scales))]
    return d.get("depth_multiple", 1.0), d.get("width_multiple", 1.0), float("inf")


@torch.no_grad()
def _replace_placeholders(
    model: Any, ours: dict[int, tuple[Any, int, list[Any]]], ch: int, reg_max: int
) -> None:
    outputs: list[Any] = []
    x: Any = torch.zeros(1, ch, 128, 128)
    for index, layer in enumerate(model[: max(ours) + 1]):
        if layer.f != -1:
            x = outputs[layer.f] if isinstance(layer.f, int) else [outputs[i] for i in layer.f]
        if index in ours:
            kind, repeats, arguments = ours[index]
            c_in = [level.shape[1] for level in x] if isinstance(x, list) else x.shape[1]
            if issubclass(kind, Detect):
                built = kind(*arguments, reg_max=reg_max, ch=c_in)
            else:
                copies = [kind(c, *arguments) for c in [c_in, *[arguments[0]] * (repeats - 1)]]
                built = nn.Sequential(*copies) if repeats > 1 else copies[0]
            built.i, built.f, built.type = index, layer.f, f"{kind.__module__}.{kind.__name__}"
            built.np = sum(parameter.numel() for parameter in built.parameters())
            model[index] = layer = built
        if index < max(ours):
            x = layer.eval()(x)
            outputs.append(x)
    model.train()
