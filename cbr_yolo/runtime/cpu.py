"""Run an exported network on the CPU with OpenVINO."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from cbr_yolo.errors import reading
from cbr_yolo.offline import stay_offline

FIXED_SHAPES = 2


class CpuEngine:
    """Compiles for each camera's exact size, which is fastest. Photos of many sizes share one build.

    The input is an RGB image, or with `takes_image` off, a map of features with its channels last.
    """

    def __init__(
        self, graph: Path, threads: int = 0, fixed_shapes: int = FIXED_SHAPES, takes_image: bool = True
    ) -> None:
        stay_offline()
        import openvino as ov

        self._core, self._fixed_shapes = ov.Core(), fixed_shapes
        with reading(graph, RuntimeError):
            steps = ov.preprocess.PrePostProcessor(self._core.read_model(graph))
        if takes_image:
            steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
            steps.input().model().set_layout(ov.Layout("NCHW"))
            steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
        self._model = steps.build()
        # Left alone, OpenVINO picks bfloat16 on some CPUs, and boxes would differ between machines.
        # Pinned threads would fight the decoder for a core while another stood idle.
        self._options = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,
        }
        self._requests: dict[tuple[int, ...], Any] = {}

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, ...]:
        """The network's outputs, which the next call overwrites."""
        shape = image.shape
        if shape not in self._requests and len(self._requests) >= self._fixed_shapes:
            shape = (-1, -1, shape[2])
        if shape not in self._requests:
            model = self._model.clone()
            model.reshape([1, *shape])
            self._requests[shape] = self._core.compile_model(
                model, "CPU", self._options
            ).create_infer_request()
        outputs = self._requests[shape].infer(image[None], share_inputs=True, share_outputs=True)
        return tuple(output[0] for output in outputs.to_tuple())
