"""pycuda and TensorRT's run time, on the CPU. Work happens only when its stream is synchronised."""

import math
from types import SimpleNamespace

import numpy as np

from models.runtimes.cpu import CpuRuntime

ALIGNMENT = 256


class StandInGpu:
    def __init__(self, model):
        self.allocations = {}
        self.pushed = 0
        self._model = model
        self._page_locked = []
        self._queue = []
        self._next_address = ALIGNMENT
        context = SimpleNamespace(push=lambda: self._push(1), pop=lambda: self._push(-1))
        device = SimpleNamespace(retain_primary_context=lambda: context, name=str, compute_capability=lambda: (8, 7))
        self.driver = SimpleNamespace(
            init=lambda: None,
            Device=lambda _: device,
            Stream=lambda: SimpleNamespace(handle=7, synchronize=self._synchronize),
            pagelocked_empty=self._pagelocked_empty,
            mem_alloc=self._mem_alloc,
            memcpy_htod_async=lambda device, host, _: self._copy(device, host, to_device=True),
            memcpy_dtoh_async=lambda host, device, _: self._copy(device, host, to_device=False),
        )

    def runtime(self, trt):
        """In place of `trt.Runtime(logger)`, with TensorRT's own enums."""
        manifest, shapes, addresses = self._model.manifest, {}, {}
        network = CpuRuntime(self._model.onnx, 1)

        def set_input_shape(name, shape):
            shapes.update({name: shape, "out": (1, *(side // manifest.cell for side in shape[1:]), manifest.cell**2)})
            return max(shape) <= manifest.tiling.max_px

        def execute():
            image = network.input(shapes["in"])
            image.reshape(-1)[:] = self.allocations[addresses["in"]][: math.prod(shapes["in"])].view(np.int8)
            output = network.run().reshape(-1).view(np.uint8)
            self.allocations[addresses["out"]][: output.size] = output

        context = SimpleNamespace(
            set_input_shape=set_input_shape,
            get_tensor_shape=shapes.get,
            set_tensor_address=lambda name, at: addresses.update({name: at}) or at in self.allocations,
            execute_async_v3=lambda handle: self._queue.append(execute) or handle == 7,
        )
        engine = SimpleNamespace(
            num_io_tensors=2,
            get_tensor_name=["out", "in"].__getitem__,
            get_tensor_mode={"in": trt.TensorIOMode.INPUT, "out": trt.TensorIOMode.OUTPUT}.get,
            get_tensor_dtype=lambda _: trt.DataType.INT8,
            create_execution_context=lambda: context,
        )
        return SimpleNamespace(deserialize_cuda_engine=lambda _: engine)

    def _push(self, step):
        self.pushed += step

    def _pagelocked_empty(self, size, dtype):
        assert type(size) is int
        self._page_locked.append(np.full(size, 127, dtype))
        return self._page_locked[-1]

    def _mem_alloc(self, size):
        assert self.pushed == 1
        address, allocations = self._next_address, self.allocations
        self._next_address += ALIGNMENT
        allocations[address] = np.zeros(size, np.uint8)
        return type("Allocation", (), {"__int__": lambda _: address, "free": lambda _: allocations.pop(address)})()

    def _copy(self, device, host, to_device):
        assert host.flags.c_contiguous
        assert any(np.shares_memory(host, each) for each in self._page_locked)
        ends = (self.allocations[int(device)][: host.nbytes], host.reshape(-1).view(np.uint8))
        self._queue.append(lambda: np.copyto(*(ends if to_device else ends[::-1])))

    def _synchronize(self):
        while self._queue:
            self._queue.pop(0)()
