"""The CPU runtime: OpenVINO, which picks INT8 kernels for the processor's vector instructions."""

import sys
from typing import Any

from numpy.typing import NDArray

from models.errors import ModelInputError

# OpenVINO's model converter reports usage as it is imported. We have no use for it, and OpenVINO
# does without it when the import fails. This is local to our process.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402


def compile_onnx(onnx: bytes, threads: int) -> Any:
    """With `threads` 0, it uses every core."""
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,  # or every worker would choose the same core
    }
    core = openvino.Core()
    try:
        return core.compile_model(core.read_model(onnx), "CPU", settings)
    except RuntimeError as error:
        raise ModelInputError("model.onnx isn't a valid network. Copy or export the model again.") from error


class CpuRuntime:
    name = "cpu"

    def __init__(self, onnx: bytes, threads: int) -> None:
        self._request = compile_onnx(onnx, threads).create_infer_request()

    def input(self, shape: tuple[int, ...]) -> NDArray[Any]:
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
        del self._request
