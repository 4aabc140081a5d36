"""`tensorrt` on the CPU. An engine is its ONNX graph and its profile, and OpenVINO computes its outputs."""

import functools
import math
import os
import pickle
from enum import IntEnum
from types import SimpleNamespace

import numpy as np
import onnx

from models.runtimes.cpu import shared_core
from models.runtimes.gpu.exact import compile_exactly
from tests.models.runtimes.gpu import stand_in_cuda as cuda

__version__ = "0"

NetworkDefinitionCreationFlag = IntEnum("NetworkDefinitionCreationFlag", ["STRONGLY_TYPED"])
TensorIOMode = IntEnum("TensorIOMode", ["INPUT", "OUTPUT"])
ILogger = SimpleNamespace(Severity=IntEnum("Severity", ["ERROR"]))
Logger = int
Dims = tuple
nptype = np.dtype

executable = functools.cache(compile_exactly)


@functools.cache
def _shapes(graph, shape):
    model = shared_core().read_model(graph)
    model.reshape(list(shape))
    return {name: tuple(port.shape) for port in (*model.inputs, *model.outputs) for name in port.names}


class Builder:
    def __init__(self, logger):
        self._profile = None

    def create_network(self, flags):
        return SimpleNamespace()

    def create_optimization_profile(self):
        return SimpleNamespace(set_shape=lambda _, *shapes: setattr(self, "_profile", shapes))

    def create_builder_config(self):
        return SimpleNamespace(add_optimization_profile=lambda _: 0)

    def build_serialized_network(self, network, config):
        return pickle.dumps((network.graph, self._profile))


def OnnxParser(network, logger):
    def parse(graph):
        network.graph, network.get_input = graph, onnx.load_from_string(graph).graph.input.__getitem__
        return True

    return SimpleNamespace(parse=parse)


def Runtime(logger):
    return SimpleNamespace(deserialize_cuda_engine=lambda serialised: _Engine(*pickle.loads(serialised)))


class _Engine:
    def __init__(self, graph, profile):
        cuda.need_context()
        self.graph, self.profile = graph, profile
        parsed = onnx.load_from_string(graph).graph
        self.input, self.outputs = parsed.input[0].name, [each.name for each in parsed.output]
        self.dtypes = {
            each.name: onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type)
            for each in (*parsed.output, parsed.input[0])  # nothing promises that the input comes first
        }
        self.num_io_tensors = len(self.dtypes)
        self.get_tensor_name = list(self.dtypes).__getitem__
        self.get_tensor_dtype = self.dtypes.get

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name == self.input else TensorIOMode.OUTPUT

    def create_execution_context(self):
        cuda.need_context()
        return _Context(self)


class _Context:
    def __init__(self, engine):
        self._engine, self._shapes, self._addresses, self._busy = engine, {}, {}, False

    def set_input_shape(self, name, shape):
        assert not self._busy, "the context is in use"
        least, _, most = self._engine.profile
        if name != self._engine.input or not all(a <= b <= c for a, b, c in zip(least, shape, most, strict=True)):
            return False
        self._shapes = _shapes(self._engine.graph, shape)
        return True

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def set_tensor_address(self, name, address):
        assert not self._busy, "the context is in use"
        self._addresses[name] = address
        return type(address) is int and address % 256 == 0

    def execute_async_v3(self, stream):
        assert not self._busy or cuda.state.broken, "the context is in use"
        if not self._shapes or self._addresses.keys() != self._engine.dtypes.keys():
            return False
        self._busy = True
        cuda.state.launches.append(self._shapes[self._engine.input])
        cuda.state.broken |= cuda.fault("dies") and len(cuda.state.launches) > int(os.environ["STAND_IN_LAUNCHES"])
        cuda.enqueue(stream, self._execute)
        return True

    def _execute(self):
        engine = self._engine
        outputs = executable(engine.graph)(self._tensor(engine.input).copy())
        blank = cuda.fault("blank") or (cuda.fault("blank-wrapped") and len(engine.outputs) > 1)
        for name in engine.outputs:
            self._tensor(name)[:] = 0 if blank else outputs[name][:: -1 if cuda.fault("mixed-up") else 1]
        self._busy = False

    def _tensor(self, name):
        shape, dtype = self._shapes[name], self._engine.dtypes[name]
        return cuda.on_device(self._addresses[name], math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)
