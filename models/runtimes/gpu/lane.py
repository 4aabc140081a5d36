"""One stream's share of an engine. While one lane computes, another can copy."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from models.runtimes.gpu.device import Buffer, Gpu
from models.runtimes.gpu.library import Engine, Execution, Shape


class Lane:
    """Between `start` and `wait`, the input and the outputs belong to the GPU."""

    def __init__(self, gpu: Gpu, engine: Engine) -> None:
        self._gpu = gpu
        self._stream = gpu.cuda.Stream()
        self._execution = Execution(engine)
        self._buffers = {name: Buffer(gpu, dtype) for name, dtype in engine.dtypes.items()}
        self.input = self._buffers[engine.input]
        self._shape: Shape = ()

    def resize(self, shape: Shape) -> None:
        if shape != self._shape:
            self._shape = ()
            self._execution.resize(shape)
            for name, buffer in self._buffers.items():
                buffer.reshape(self._execution.shape(name))
                self._execution.bind(name, buffer.address)
            self._shape = shape

    def start(self, parts: Sequence[NDArray[Any]], outputs: Iterable[str]) -> None:
        """`parts` are page-locked, and make up the input. Only those `outputs` come back."""
        for index, part in enumerate(parts):
            self._gpu.cuda.memcpy_htod_async(self.input.address + index * part.nbytes, part, self._stream)
        self._execution.enqueue(self._stream.handle)
        self.fetch(outputs)

    def fetch(self, outputs: Iterable[str]) -> None:
        for buffer in (self._buffers[name] for name in outputs):
            self._gpu.cuda.memcpy_dtoh_async(buffer.host, buffer.address, self._stream)

    def wait(self) -> None:
        self._stream.synchronize()

    def output(self, name: str) -> NDArray[Any]:
        return self._buffers[name].host

    def close(self) -> None:
        # After a fault, every call repeats it. It has been reported already.
        with suppress(self._gpu.cuda.Error):
            self.wait()
            for buffer in self._buffers.values():
                buffer.close()
        self._execution.close()
        del self._stream
