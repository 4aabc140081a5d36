"""Changes a network's precision. In a strongly typed engine, that lives in the graph."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from models.errors import ModelInputError
from models.manifest import Model
from models.runtimes.gpu.graphs import Graph
from models.training.quantise import calibrate

_CONVOLUTIONS = ("Conv", "ConvTranspose")
# These stay in FP16 between convolutions. The first kind have only data for inputs, and the second take settings too.
_ARITHMETIC = ("Add", "Concat", "Mul", "Relu", "Sigmoid")
_REARRANGING = ("MaxPool", "Reshape", "Resize", "Slice", "Transpose")
_LEAST_INT8_CHANNELS = 8
_MOST_WEIGHT = 63  # a processor without VNNI sums two products in 16 bits, and signed activations would overflow them


def parse(model: Model) -> onnx.ModelProto:
    try:
        parsed = onnx.load_from_string(model.onnx)
    except DecodeError:
        parsed = onnx.ModelProto()
    if not parsed.graph.input:
        raise ModelInputError(f"{model.manifest.name}: model.onnx is damaged. Export it again.")
    return parsed


def to_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """FP32 convolutions become FP16, with what lies between them. INT8 ones are left alone.

    What precedes the first or follows the last stays FP32, since FP16 would round a box's position.
    """
    weights, graph = _weights(model), Graph("half.")
    before_convolution: set[str] = set()
    for node in reversed(model.graph.node):
        if node.op_type in _CONVOLUTIONS or before_convolution.intersection(node.output):
            before_convolution.update(node.input)
    halves: dict[str, str] = {}
    computed: set[str] = set()

    def half(name: str) -> str:
        if name and name not in halves:
            stored = weights.get(name)
            cast = stored is None
            halves[name] = graph.op("Cast", name, to=TensorProto.FLOAT16) if cast else graph.constant(np.half(stored))
        return halves.get(name, "")

    for node in model.graph.node:
        data = node.input[:1] if node.op_type in _REARRANGING else node.input
        if node.op_type in _CONVOLUTIONS:
            halved = _has_float_weights(node, weights)
        else:
            between = node.output[0] in before_convolution and not computed.isdisjoint(data)
            halved = between and node.op_type in (*_ARITHMETIC, *_REARRANGING) and len(node.output) == 1
        if not halved:
            graph.nodes.append(node)
            continue
        (name,) = node.output
        halves[name] = graph.op(node.op_type, *map(half, data), *node.input[len(data) :], **_attributes(node))
        computed.add(name)
        graph.op("Cast", halves[name], to=TensorProto.FLOAT, to_name=name)  # TensorRT drops it if nothing reads it
    return graph.replace_nodes_of(model)


def dequantised(model: onnx.ModelProto) -> onnx.ModelProto:
    """The weights keep their INT8 values, in FP32. Activations are no longer rounded, but for the input and output."""
    weights, graph = _weights(model), Graph("float.")
    restored = {node.input[0] for node in model.graph.node if node.op_type == "DequantizeLinear"}
    unrounded: dict[str, str] = {}
    for node in model.graph.node:
        if node.op_type == "QuantizeLinear" and node.output[0] in restored:
            unrounded[node.output[0]] = node.input[0]
        elif node.op_type == "DequantizeLinear" and node.input[0] in unrounded:
            graph.op("Identity", unrounded[node.input[0]], to_name=node.output[0])
        elif node.op_type == "DequantizeLinear" and weights.keys() >= set(node.input):
            levels, step, *zero = (weights[name].astype(np.float32) for name in node.input)
            axis = _attributes(node).get("axis", 1) if step.size > 1 else 0
            values = (np.moveaxis(np.atleast_1d(levels), axis, -1) - sum(zero)) * step
            graph.constants.append(numpy_helper.from_array(np.moveaxis(values, -1, axis), node.output[0]))
        else:
            graph.nodes.append(node)
    return graph.replace_nodes_of(model)


def quantised(model: onnx.ModelProto, inputs: Iterable[NDArray[Any]]) -> onnx.ModelProto:
    """Each dense convolution takes INT8, with ranges from those inputs. The rest gain nothing, and stay as they are."""
    weights, graph = _weights(model), Graph("int8.")
    # OpenVINO gets an INT8 convolution of a concatenation wrong, and a twin may be run on the CPU.
    joined = {node.output[0] for node in model.graph.node if node.op_type == "Concat"}

    def is_dense(node: onnx.NodeProto) -> bool:
        return (
            node.op_type == "Conv"
            and node.input[0] not in joined
            and _has_float_weights(node, weights)
            and weights[node.input[1]].shape[1] >= _LEAST_INT8_CHANNELS
        )

    sources = {node.input[0] for node in model.graph.node if is_dense(node)}
    steps = calibrate(model, sources, inputs) if sources else {}
    rounded: dict[str, str] = {}
    for node in model.graph.node:
        if not is_dense(node):
            graph.nodes.append(node)
            continue
        source, kernel = node.input[0], weights[node.input[1]]
        if source not in rounded:
            levels = graph.op("QuantizeLinear", source, steps[source], np.int8(0))
            rounded[source] = graph.op("DequantizeLinear", levels, steps[source], np.int8(0))
        step = np.abs(kernel).max(axis=tuple(range(1, kernel.ndim))).clip(1e-8) / _MOST_WEIGHT
        kernel_levels = np.rint(kernel.T / step).T.astype(np.int8)
        rounded_kernel = graph.op("DequantizeLinear", kernel_levels, step, np.zeros_like(step, np.int8), axis=0)
        graph.op("Conv", rounded[source], rounded_kernel, *node.input[2:], to_name=node.output[0], **_attributes(node))
    return graph.replace_nodes_of(model)


def _weights(model: onnx.ModelProto) -> dict[str, NDArray[Any]]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def _has_float_weights(convolution: onnx.NodeProto, weights: dict[str, NDArray[Any]]) -> bool:
    return convolution.input[1] in weights and weights[convolution.input[1]].dtype == np.float32


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
