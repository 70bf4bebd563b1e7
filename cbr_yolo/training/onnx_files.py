"""Export a torch network as an ONNX graph."""

from __future__ import annotations

import io
import warnings
from collections.abc import Sequence

import onnx
import onnxslim
import torch
from torch import Tensor, nn


def export_graph(
    network: nn.Module,
    example: Tensor,
    outputs: Sequence[str],
    free_axes: dict[str, dict[int, str]] | None = None,
    slim: bool = True,
) -> onnx.ModelProto:
    """The input is named `images`. Every size is fixed, apart from `free_axes`."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example,),
            file,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=list(outputs),
            dynamic_axes=free_axes,
            opset_version=18,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    return onnxslim.slim(graph) if slim else graph


def stored_in_half(graph: onnx.ModelProto) -> bytes:
    """The graph's file with its weights rounded to 16 bits, and so half the size. It still runs in 32."""
    for tensor in graph.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) == 4:
            name = tensor.name
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(
                    onnx.numpy_helper.to_array(tensor).astype("float16"), f"{name}.half"
                )
            )
            graph.graph.node.insert(
                0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            )
    return graph.SerializeToString()
