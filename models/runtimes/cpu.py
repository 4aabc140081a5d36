"""The CPU runtime: OpenVINO, which picks INT8 kernels for the processor's vector instructions."""

import functools
import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.errors import ModelInputError

# OpenVINO's model converter reports usage as it is imported. We have no use for it, and OpenVINO
# does without it when the import fails. This is local to our process.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402
from openvino import opset13  # noqa: E402

# OpenVINO's first array runs Python inside a C++ lock, on which a second thread would wait for ever, holding the GIL.
_ = openvino.Tensor(openvino.Type.i8, [1]).data

# Compiling for one size takes a tenth of a second and makes that size twice as fast, as changes of layout
# vanish. It can move a logit by one step, so the choice depends on the size alone and never on what came before.
OWN_PLAN_PX = 500_000
PLANS = 6

# What OpenVINO makes of a ReLU, a QuantizeLinear and a DequantizeLinear, from last to first.
_SIGNED = ["Multiply", "Subtract", "Convert", "Convert", "FakeQuantize", "Relu"]


def compile_onnx(onnx: bytes, threads: int, shape: tuple[int, ...] | None = None) -> Any:
    """With `threads` 0, it uses every core. `shape` fixes the leading sides of each input."""
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,  # or every worker would choose the same core
    }
    core = shared_core()
    try:
        graph = core.read_model(onnx)
        _make_unsigned(graph)
        if shape:
            graph.reshape({each: [*shape, *list(each.partial_shape)[len(shape) :]] for each in graph.inputs})
        return core.compile_model(graph, "CPU", settings)
    except RuntimeError as error:
        raise ModelInputError("model.onnx is damaged, or doesn't suit its manifest. Export it again.") from error


@functools.cache
def shared_core() -> Any:
    """Each core sets a stack for signals. Dropping two out of turn leaves a freed one, and Ctrl-C then crashes."""
    return openvino.Core()


def _make_unsigned(graph: Any) -> None:
    """Quantises what follows a ReLU as uint8, over the same range. The files say int8, as TensorRT takes nothing else.

    OpenVINO adds 128 to a signed input. On a processor without VNNI its products then overflow, and logits go wrong.
    """
    for last in graph.get_ops():
        chain = [last]
        while len(chain) < len(_SIGNED) and chain[-1].get_type_name() == _SIGNED[len(chain) - 1]:
            chain.append(chain[-1].input_value(0).get_node())
        if [node.get_type_name() for node in chain] == _SIGNED and chain[3].get_element_type() == openvino.Type.i8:
            low, high = (each.get_node().get_data().ravel() for each in chain[4].input_values()[1:3])
            if len(high) == 1 and np.isclose(low * 127, high * -128):  # the zero point is zero
                bounds = [np.float32(0), np.float32(high[0])] * 2
                last.output(0).replace(opset13.fake_quantize(chain[-1], *bounds, 256).output(0))


class CpuRuntime:
    name = "cpu"

    def __init__(self, onnx: bytes, threads: int) -> None:
        self._plan = functools.lru_cache(PLANS)(lambda shape: compile_onnx(onnx, threads, shape).create_infer_request())
        self._request: Any = None
        self.threads = threads

    def input(self, shape: tuple[int, ...]) -> NDArray[Any]:
        self._request = self._plan(shape if math.prod(shape) >= OWN_PLAN_PX else None)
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
