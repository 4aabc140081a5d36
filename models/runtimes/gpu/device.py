"""The GPU as pycuda sees it: its context, and memory on both sides."""

import ctypes
import functools
import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from models.errors import BackendError


class Gpu:
    """Make it, use it and close it in one thread, which holds the CUDA context meanwhile."""

    def __init__(self) -> None:
        try:
            self.cuda: Any = importlib.import_module("pycuda.driver")
            self.cuda.init()
            device = self.cuda.Device(0)
            self.name = "{}, compute capability {}.{}".format(device.name(), *device.compute_capability())
            self._context = _primary_context(self.cuda)
            self._context.push()
        except Exception as error:  # without a driver, pycuda can raise nearly anything
            raise BackendError(f"No usable GPU ({error}). Check the NVIDIA driver and the gpu extra.") from error
        self._locked: list[NDArray[Any]] = []

    @contextmanager
    def failing_aloud(self) -> Iterator[None]:
        try:
            yield
        except self.cuda.Error as error:
            raise BackendError(f"The GPU failed ({error}). Check it with nvidia-smi.") from error

    def page_lock(self, memory: NDArray[Any]) -> bool:
        """Lets the GPU read that memory by itself, until `close`. Some drivers refuse."""
        # pycuda's own register_host_memory raises SystemError: https://github.com/inducer/pycuda/issues/459
        if _driver().cuMemHostRegister_v2(ctypes.c_void_p(memory.ctypes.data), ctypes.c_size_t(memory.nbytes), 0):
            return False
        self._locked.append(memory)
        return True

    def can_read(self, array: NDArray[Any]) -> bool:
        """Whether it can go up as it is. pycuda would copy a transposed array in the wrong order."""
        first, last = byte_bounds(array)
        return array.flags.c_contiguous and any(
            low <= first and last <= high for low, high in map(byte_bounds, self._locked)
        )

    def close(self) -> None:
        while self._locked:
            _driver().cuMemHostUnregister(ctypes.c_void_p(self._locked[-1].ctypes.data))
            self._locked.pop()
        with suppress(self.cuda.Error):
            self._context.pop()  # or the process aborts at exit


class Buffer:
    """Memory on the device, with a page-locked twin that is made when it is first needed. Neither shrinks."""

    def __init__(self, gpu: Gpu, dtype: Any) -> None:
        self._cuda = gpu.cuda
        self._device: Any = None
        self._capacity = 0
        self._shape: tuple[int, ...] = ()
        self._host: NDArray[Any] = np.empty(0, dtype)

    def reshape(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        if math.prod(shape) > self._capacity:
            self.close()
            self._device = self._cuda.mem_alloc(math.prod(shape) * self._host.itemsize)
            self._capacity = math.prod(shape)

    @property
    def address(self) -> int:
        return int(self._device)

    @property
    def host(self) -> NDArray[Any]:
        if self._host.size < self._capacity:
            self._host = self._cuda.pagelocked_empty(self._capacity, self._host.dtype)
        return self._host[: math.prod(self._shape)].reshape(self._shape)

    def close(self) -> None:
        if self._device is not None:
            self._device.free()
        self._device, self._capacity, self._host = None, 0, np.empty(0, self._host.dtype)


@functools.cache
def _primary_context(cuda: Any) -> Any:
    """Kept until exit. pycuda answers the loss of one with cuCtxDetach, though other engines may be using it."""
    return cuda.Device(0).retain_primary_context()


def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")
