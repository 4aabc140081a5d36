"""Cuts an INT8 LineNet into the trunk and the tail that models/sparse.py runs, and fits the gate between them."""

from collections.abc import Callable, Iterable

import numpy as np
import onnx
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.utils import Extractor

from models.manifest import Model, Parts
from models.networks.linenet import CELL
from models.runtimes.cpu import compile_onnx
from models.sparse import TILE_PX

_GATE_WIDTH = 16
_GATE_STEPS_A_BATCH = 15
_GATE_BATCH = 2048
_TO_CHANNELS_LAST, _TO_CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]


def with_parts(source: Model, batches: Iterable[NDArray[np.int8]]) -> Model:
    """The weights and steps are the model's own, so the parts give its logits."""
    if not CELL < source.manifest.tiling.multiple <= TILE_PX:  # the U is too shallow or too deep
        return source
    model = onnx.load_from_string(source.onnx)
    # The features that pass from one part to the other must stay as the CPU runtime quantises them.
    for tensor in model.graph.initializer:
        if "/Relu_output" in tensor.name and tensor.name.endswith(".zero"):
            tensor.data_type = TensorProto.UINT8
        elif "/Relu_output" in tensor.name and tensor.name.endswith(".scale"):
            tensor.CopyFrom(numpy_helper.from_array(np.asarray(numpy_helper.to_array(tensor) * 127 / 255), tensor.name))
    named = {node.name.removeprefix("/network/rises."): node for node in model.graph.node}
    skips = sorted(name for name in named if name.endswith("/skip/skip.0/Conv"))
    deepest = len(skips) - 1
    cuts = [f"{named[name].input[0]}.int8" for name in (*skips, f"{deepest}/Resize")]
    image, logits = model.graph.input[0].name, model.graph.output[0].name
    extractor = Extractor(onnx.shape_inference.infer_shapes(model))
    trunk = extractor.extract_model([image], cuts)
    merged = named[f"{deepest}/narrow/narrow.0/Conv"].input[0]
    probe = compile_onnx(extractor.extract_model([image], [merged, logits]).SerializeToString(), threads=1)
    _add_gate(trunk, merged, _fit_gate(lambda batch: probe(batch).to_tuple(), batches))
    for output in trunk.graph.output[: len(cuts)]:
        trunk.graph.node.append(
            helper.make_node("Transpose", [output.name], [f"{output.name}.out"], perm=_TO_CHANNELS_LAST)
        )
        output.name += ".out"
        output.type.tensor_type.ClearField("shape")
    tail = _without_padding(extractor.extract_model(cuts, [logits]))
    parts = Parts(trunk.SerializeToString(), tail.SerializeToString())
    return Model(replace(source.manifest, split_from=source.digest), source.onnx, parts)


def _fit_gate(
    run: Callable[[NDArray[np.int8]], tuple[NDArray[np.float32], NDArray[np.int8]]], batches: Iterable[NDArray[np.int8]]
) -> torch.nn.Sequential:
    """Learns from a coarse cell's features whether the whole network finds a crack in it."""
    features, cracked = [], []
    for merged, logits in map(run, batches):
        features.append(merged[0].reshape(merged.shape[1], -1).T)
        rows, columns = merged.shape[2:]
        cracked.append(logits.reshape(rows, -1, columns, logits[0, 0].size // columns).max(axis=(1, 3)).ravel() > 0)
    inputs, wanted = torch.from_numpy(np.concatenate(features)), torch.from_numpy(np.concatenate(cracked)).float()
    gate = torch.nn.Sequential(
        torch.nn.Linear(inputs.shape[1], _GATE_WIDTH), torch.nn.ReLU(), torch.nn.Linear(_GATE_WIDTH, 1)
    )
    optimiser = torch.optim.Adam(gate.parameters())
    steps = _GATE_STEPS_A_BATCH * len(features)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
        optimiser.zero_grad()
        drawn = torch.randint(len(inputs), (_GATE_BATCH,))
        torch.nn.functional.binary_cross_entropy_with_logits(gate(inputs[drawn])[:, 0], wanted[drawn]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    return gate


def _add_gate(trunk: onnx.ModelProto, features: str, gate: torch.nn.Sequential) -> None:
    graph = trunk.graph
    for name, weights in gate.state_dict().items():
        array = weights.numpy()
        graph.initializer.append(
            numpy_helper.from_array(array[..., None, None] if array.ndim == 2 else array, f"gate.{name}")
        )
    graph.node.append(helper.make_node("Conv", [features, "gate.0.weight", "gate.0.bias"], ["gate.0"]))
    graph.node.append(helper.make_node("Relu", ["gate.0"], ["gate.1"]))
    graph.node.append(helper.make_node("Conv", ["gate.1", "gate.2.weight", "gate.2.bias"], ["gate"]))
    graph.output.append(helper.make_tensor_value_info("gate", TensorProto.FLOAT, None))


def _without_padding(tail: onnx.ModelProto) -> onnx.ModelProto:
    """It then takes patches, channels last, that have just the margins which one tile's logits depend on."""
    graph = tail.graph
    margins, nodes = {graph.output[0].name: 0}, []
    for node in reversed(graph.node):
        if node.output[0] not in margins:  # it gives weights
            nodes.append(node)
            continue
        margin = margins[node.output[0]]
        if node.op_type == "Conv":
            pads = next(each for each in node.attribute if each.name == "pads").ints
            margin += pads[0]
            pads[:] = [0] * 4
        elif node.op_type == "Resize":
            if margin % 2:
                bounds = [
                    numpy_helper.from_array(np.array(each), f"{node.name}.{each[1]}")
                    for each in ([1, 1], [-1, -1], [2, 3])
                ]
                graph.initializer.extend(bounds)
                nodes.append(
                    helper.make_node("Slice", [f"{node.name}.whole", *(each.name for each in bounds)], node.output)
                )
                node.output[0] = f"{node.name}.whole"
            margin = -(-margin // 2)
        margins |= dict.fromkeys(node.input[: 2 if node.op_type == "Add" else 1], margin)
        nodes.append(node)
    for level, given in enumerate(graph.input):
        side, tensor = (TILE_PX // CELL >> level) + 2 * margins[given.name], given.type.tensor_type
        # Transposing before dequantising would leave the convolutions in floating point.
        dequantise = next(node for node in nodes if given.name in node.input)
        turn = helper.make_node("Transpose", [f"{given.name}.last"], dequantise.output, perm=_TO_CHANNELS_FIRST)
        nodes.insert(nodes.index(dequantise), turn)
        dequantise.input[0], dequantise.output[0] = f"{given.name}.in", f"{given.name}.last"
        shape: list[str | int] = ["tiles", side, side, tensor.shape.dim[1].dim_value]
        given.CopyFrom(helper.make_tensor_value_info(f"{given.name}.in", tensor.elem_type, shape))
    graph.output[0].type.tensor_type.ClearField("shape")
    whole = helper.make_graph(nodes[::-1], "tail", graph.input, graph.output, graph.initializer)
    return helper.make_model(whole, opset_imports=tail.opset_import, ir_version=tail.ir_version)
