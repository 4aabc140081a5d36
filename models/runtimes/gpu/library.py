"""Every call into TensorRT, so that a test can check this one file against its bindings.

One strongly typed path serves TensorRT and TensorRT-RTX: the precision is whatever the ONNX graph says.
"""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from models.errors import BackendError
from models.runtimes.gpu.extra import load_tensorrt

if TYPE_CHECKING:
    import tensorrt as trt
else:
    trt = load_tensorrt()

Shape = tuple[int, ...]


def version() -> str:
    return f"{trt.__name__} {trt.__version__}"


def is_portable() -> bool:
    """TensorRT-RTX builds with no GPU, and chooses its kernels when the engine is loaded."""
    return bool(trt.__name__ == "tensorrt_rtx")


def build(name: str, onnx: bytes, profile: Sequence[Shape]) -> bytes:
    """`profile` is the least, the usual and the greatest shape of the one input."""
    builder = trt.Builder(_logger())
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, _logger())
    if not parser.parse(onnx):
        raise BackendError(f"TensorRT refuses {name}: {parser.get_error(0).desc()}")
    shapes = builder.create_optimization_profile()
    shapes.set_shape(network.get_input(0).name, _dims(profile[0]), _dims(profile[1]), _dims(profile[2]))
    config = builder.create_builder_config()
    _check(config.add_optimization_profile(shapes) >= 0, f"take the input shapes of {name}")
    engine: Any = builder.build_serialized_network(network, config)  # a buffer, which the stubs cannot say
    _check(engine is not None, f"build {name}")
    return bytes(engine)


class Engine:
    """`dtypes` has the input and each output."""

    def __init__(self, serialised: bytes) -> None:
        self._runtime = trt.Runtime(_logger())
        self.loaded = engine = self._runtime.deserialize_cuda_engine(serialised)
        _check(engine is not None, "load an engine")
        names: list[str] = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        self.input = next(name for name in names if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT)
        self.outputs = [name for name in names if name != self.input]
        self.dtypes: dict[str, Any] = {name: trt.nptype(engine.get_tensor_dtype(name)) for name in names}

    def close(self) -> None:
        """After its executions, and while the CUDA context is current."""
        del self.loaded, self._runtime


class Execution:
    """An engine's working memory, which one stream uses at a time. They may share a profile."""

    def __init__(self, engine: Engine) -> None:
        self._input = engine.input
        self._context = engine.loaded.create_execution_context()
        _check(self._context is not None, "find memory on the GPU")

    def resize(self, shape: Shape) -> None:
        _check(self._context.set_input_shape(self._input, _dims(shape)), f"take an input of {shape}")

    def shape(self, name: str) -> Shape:
        dims = self._context.get_tensor_shape(name)
        return tuple(int(dims[axis]) for axis in range(len(dims)))

    def bind(self, name: str, address: int) -> None:
        _check(self._context.set_tensor_address(name, address), "bind its buffers")

    def enqueue(self, stream: int) -> None:
        _check(self._context.execute_async_v3(stream), "run the engine")

    def close(self) -> None:
        del self._context


@functools.cache
def _logger() -> trt.Logger:
    """TensorRT keeps the first one that it is given for as long as the process lives."""
    return trt.Logger(trt.ILogger.Severity.ERROR)


def _dims(shape: Shape) -> trt.Dims:
    return trt.Dims(list(shape))


def _check(succeeded: bool, action: str) -> None:
    if not succeeded:
        raise BackendError(f"TensorRT couldn't {action}. Its log says why.")
