"""The CPU runtime: OpenVINO, which picks INT8 kernels for the processor's vector instructions."""

import functools
import math
import sys
from typing import Any

from numpy.typing import NDArray

from models.errors import ModelInputError

# OpenVINO's model converter reports usage as it is imported. We have no use for it, and OpenVINO
# does without it when the import fails. This is local to our process.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

# Compiling for one size takes a tenth of a second and makes that size twice as fast, as changes of layout
# vanish. It can move a logit by one step, so the choice depends on the size alone and never on what came before.
_OWN_PLAN_PX = 500_000
_PLANS = 6


def compile_onnx(onnx: bytes, threads: int, shape: tuple[int, ...] | None = None) -> Any:
    """With `threads` 0, it uses every core. With no `shape`, it takes any that the graph does."""
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,  # or every worker would choose the same core
    }
    core = openvino.Core()
    try:
        graph = core.read_model(onnx)
        if shape:
            graph.reshape(list(shape))
        return core.compile_model(graph, "CPU", settings)
    except RuntimeError as error:
        raise ModelInputError("model.onnx is damaged, or doesn't suit its manifest. Export it again.") from error


class CpuRuntime:
    name = "cpu"

    def __init__(self, onnx: bytes, threads: int) -> None:
        self._plan = functools.lru_cache(_PLANS)(
            lambda shape: compile_onnx(onnx, threads, shape).create_infer_request()
        )
        self._request: Any = None

    def input(self, shape: tuple[int, ...]) -> NDArray[Any]:
        self._request = self._plan(shape if math.prod(shape) >= _OWN_PLAN_PX else None)
        tensor = self._request.get_input_tensor()
        tensor.shape = shape
        array: NDArray[Any] = tensor.data
        return array

    def run(self) -> NDArray[Any]:
        try:
            output: NDArray[Any] = self._request.infer(share_outputs=True)[0]
        except RuntimeError as error:
            shape = tuple(self._request.get_input_tensor().shape)
            raise ModelInputError(f"model.onnx fails on an input of {shape}. Correct its manifest.") from error
        return output

    def close(self) -> None:
        self._request = None
        self._plan.cache_clear()
