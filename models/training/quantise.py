"""FP32 to INT8 as quantise/dequantise nodes, in the one form that both TensorRT and OpenVINO take:
signed and symmetric throughout, weights by channel, and biases left alone."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from models.runtimes.cpu import compile_onnx
from models.training.rounding import rounded

LOGIT_STEP = 1 / 16
_INPUT_STEP = 1 / 128  # a step of 1 would be optimised away, and the first convolution left in floating point
# A wider range makes the steps too coarse for faint cracks, and a narrower one clips strong cracks.
_HEADROOM, _PERCENTILE = 1.6, 99.99
# Without VNNI, OpenVINO halves the weights that meet a signed input, as the image is. Even ones lose nothing by that.
_STEM_GRAIN = 2

Activations = dict[str, NDArray[np.float32]]


def quantise(source: onnx.ModelProto, batches: Iterable[NDArray[np.int8]]) -> onnx.ModelProto:
    """`source` casts its int8 input first and transposes its output last. The result gives int8 logits."""
    model = onnx.ModelProto()
    model.CopyFrom(source)
    graph = model.graph
    nodes = list(graph.node)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    convolutions = [node for node in nodes if node.op_type == "Conv"]
    enlargers = [node for node in nodes if node.op_type == "Resize"]
    cast = next(node for node in nodes if node.op_type == "Cast" and node.input[0] == graph.input[0].name)
    stems = _stems(nodes, cast.output[0])
    weights |= {stem.input[1]: weights[stem.input[1]] / _INPUT_STEP for stem in stems}
    seen = list(_activations(source, {node.input[0] for node in convolutions + enlargers}, batches))
    steps = _steps(seen)
    for stem in stems:
        del steps[stem.input[0]]
    steps |= {node.output[0]: steps[node.input[0]] for node in enlargers}
    rewritten = []

    def add(operator: str, name: str, output: str, step: Any, **attributes: Any) -> None:
        scale, zero = f"{output}.scale", f"{output}.zero"
        graph.initializer.append(numpy_helper.from_array(np.asarray(step, np.float32), scale))
        graph.initializer.append(numpy_helper.from_array(np.zeros(np.shape(step), np.int8), zero))
        rewritten.append(helper.make_node(operator, [name, scale, zero], [output], output, **attributes))

    for node in nodes:
        if node is cast:
            add("DequantizeLinear", node.input[0], node.output[0], _INPUT_STEP)
            continue
        if node.op_type == "Conv":
            name, inputs = node.input[1], [each[node.input[0]] for each in seen]
            levels, step = _in_steps(weights[name], inputs, _STEM_GRAIN if node in stems else 1)
            graph.initializer.remove(next(tensor for tensor in graph.initializer if tensor.name == name))
            graph.initializer.append(numpy_helper.from_array(levels, f"{name}.int8"))
            add("DequantizeLinear", f"{name}.int8", name, step, axis=0)
        if node is nodes[-1]:
            add("QuantizeLinear", node.input[0], "logits.int8", LOGIT_STEP)
            node.input[0] = "logits.int8"
        rewritten.append(node)
        if (name := node.output[0]) in steps:
            node.output[0] = f"{name}.float"
            add("QuantizeLinear", f"{name}.float", f"{name}.int8", steps[name])
            add("DequantizeLinear", f"{name}.int8", name, steps[name])
    graph.ClearField("node")
    graph.ClearField("value_info")
    graph.node.extend(rewritten)
    graph.output[0].type.tensor_type.elem_type = TensorProto.INT8
    return model


def calibrate(source: onnx.ModelProto, tensors: set[str], batches: Iterable[NDArray[np.int8]]) -> dict[str, float]:
    """The size of one level for each of those activations."""
    return _steps(_activations(source, tensors, batches))


def _in_steps(
    kernel: NDArray[np.float32], inputs: list[NDArray[np.float32]], grain: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Its levels, each a multiple of `grain`, and each channel's step."""
    most = 127 // grain
    step = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)), 1e-8) / most
    return rounded(kernel / step[:, None, None, None], inputs, most) * np.int8(grain), step / grain


def _stems(nodes: list[onnx.NodeProto], image: str) -> list[onnx.NodeProto]:
    """The convolutions that read the image itself."""
    views = {image}
    for node in nodes:
        if node.op_type in ("Reshape", "Transpose", "Unsqueeze") and node.input[0] in views:
            views.add(node.output[0])
    return [node for node in nodes if node.op_type == "Conv" and node.input[0] in views]


def _steps(seen: Iterable[Activations]) -> dict[str, float]:
    peaks = [{name: np.percentile(np.abs(values), _PERCENTILE) for name, values in each.items()} for each in seen]
    return {name: max(_HEADROOM * float(np.mean([each[name] for each in peaks])), 1e-6) / 127 for name in peaks[0]}


def _activations(
    source: onnx.ModelProto, tensors: set[str], batches: Iterable[NDArray[np.int8]]
) -> Iterator[Activations]:
    names = sorted(tensors)
    probe = onnx.ModelProto()
    probe.CopyFrom(source)
    probe.graph.ClearField("output")
    probe.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names)
    network = compile_onnx(probe.SerializeToString(), threads=1)
    return (dict(zip(names, network(batch).to_tuple(), strict=True)) for batch in batches)
