"""The GPU runtime: a TensorRT engine, with pycuda for memory and the stream."""

import importlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.errors import BackendError
from models.manifest import Model
from models.runtimes.engines import Engines


class _Buffer:
    """Page-locked host memory with its twin on the device. It grows, and never shrinks."""

    def __init__(self, cuda: Any, name: str, dtype: Any) -> None:
        self.name = name
        self.device: Any = None
        self.host: NDArray[Any] = np.empty(0, dtype)
        self._cuda = cuda
        self._memory = self.host

    def reshape(self, shape: tuple[int, ...]) -> None:
        size = int(math.prod(shape))  # pycuda refuses NumPy's integers
        if size > self._memory.size:
            self.free()
            self._memory = self._cuda.pagelocked_empty(size, self.host.dtype)
            self.device = self._cuda.mem_alloc(self._memory.nbytes)
        self.host = self._memory[:size].reshape(shape)

    def free(self) -> None:
        if self.device is not None:
            self.device.free()
        self.device, self.host = None, np.empty(0, self.host.dtype)
        self._memory = self.host


class TensorRtRuntime:
    """Make it, use it and close it in one thread, which holds the CUDA context meanwhile."""

    name = "tensorrt"

    def __init__(self, model: Model) -> None:
        try:
            self._cuda: Any = importlib.import_module("pycuda.driver")
            self._cuda.init()
            device = self._cuda.Device(0)
            self._cuda_context = device.retain_primary_context()
        except Exception as error:  # without a driver, pycuda can raise nearly anything
            raise BackendError(f"No usable GPU ({error}). Check the NVIDIA driver and the gpu extra.") from error
        self._cuda_context.push()
        try:
            self._load(model, f"{device.name()} {device.compute_capability()}")
        except BaseException:
            self._cuda_context.pop()  # or the process aborts at exit
            raise

    def _load(self, model: Model, gpu: str) -> None:
        self._engines = engines = Engines()
        self._runtime = engines.trt.Runtime(engines.logger)
        self._engine = self._runtime.deserialize_cuda_engine(engines.cached(model, gpu))
        if self._engine is None:
            raise BackendError(f"TensorRT can't load {engines.cache_path(model, gpu)}. Delete it to rebuild it.")
        self._context = self._engine.create_execution_context()
        _check(self._context is not None, "create an execution context")
        self._stream = self._cuda.Stream()
        names = [self._engine.get_tensor_name(index) for index in range(self._engine.num_io_tensors)]
        names.sort(key=lambda name: self._engine.get_tensor_mode(name) != engines.trt.TensorIOMode.INPUT)
        self._input, self._output = (
            _Buffer(self._cuda, name, engines.trt.nptype(self._engine.get_tensor_dtype(name))) for name in names
        )

    def input(self, shape: tuple[int, ...]) -> NDArray[Any]:
        if self._input.host.shape != shape:
            _check(self._context.set_input_shape(self._input.name, shape), f"take an input of {shape}")
            for buffer in (self._input, self._output):
                buffer.reshape(tuple(self._context.get_tensor_shape(buffer.name)))
                _check(self._context.set_tensor_address(buffer.name, int(buffer.device)), "bind its buffers")
        return self._input.host

    def run(self) -> NDArray[Any]:
        self._cuda.memcpy_htod_async(self._input.device, self._input.host, self._stream)
        _check(self._context.execute_async_v3(self._stream.handle), "run the engine")
        self._cuda.memcpy_dtoh_async(self._output.host, self._output.device, self._stream)
        self._stream.synchronize()
        return self._output.host

    def close(self) -> None:
        try:
            self._input.free()
            self._output.free()
            del self._context, self._engine, self._runtime, self._stream
        finally:
            self._cuda_context.pop()


def _check(succeeded: bool, action: str) -> None:
    if not succeeded:
        raise BackendError(f"TensorRT couldn't {action}. Its log says why.")
