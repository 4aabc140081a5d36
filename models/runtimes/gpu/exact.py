"""Computes just what a graph says, on any processor. It is for references, and is slow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.errors import ModelInputError
from models.manifest import Model
from models.runtimes import cpu


def compile_exactly(onnx: bytes) -> Any:
    """Without OpenVINO's INT8 kernels. Their results depend on the processor, and they get a wrapped graph wrong."""
    core = cpu.shared_core()
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "LP_TRANSFORMS_MODE": False}
    return core.compile_model(core.read_model(onnx), "CPU", settings)


class ExactRuntime:
    name = "exact"

    def __init__(self, model: Model) -> None:
        self._model = model
        self._network: Any = None
        self._input: NDArray[Any] = np.empty(0, np.float32 if model.manifest.input == "scaled" else np.int8)

    def input(self, shape: tuple[int, ...]) -> NDArray[Any]:
        self._input = np.empty(shape, self._input.dtype)
        return self._input

    def run(self) -> NDArray[Any]:
        try:
            self._network = self._network or compile_exactly(self._model.onnx)
            return np.asarray(self._network(self._input)[0])
        except RuntimeError as error:
            name = self._model.manifest.name
            raise ModelInputError(
                f"{name}: model.onnx is damaged, or doesn't suit its manifest. Export it again."
            ) from error

    def close(self) -> None:
        self._network = None
