"""A whole preset as one graph, for frames of one size: grey levels go in, and little comes out."""

import numpy as np
import onnx
from onnx import TensorProto, compose, helper

from models.boxes import MID_GREY, shrink
from models.manifest import Model
from models.marks import logit
from models.presets import Preset
from models.runtimes.gpu import compacting, preparing
from models.runtimes.gpu.blueprints import Blueprint
from models.runtimes.gpu.graphs import OPSET, Graph
from models.runtimes.gpu.precision import parse, to_half
from models.runtimes.gpu.preparing import Size
from models.turns import TURNS

FRAMES = 2  # the most that one launch takes
CELLS, LEVEL = "cells", "level"  # the box model's output, and the mean grey level of its input


def members(preset: Preset) -> list[Model]:
    return [model for model in (*preset.cracks, preset.context) if model]


def can_wrap(preset: Preset, size: Size) -> bool:
    """Whether its networks are of our own form, and each can see such a frame whole."""
    if min(size) < preparing.LEAST_SIDE_PX:
        return False
    for manifest in (model.manifest for model in preset.cracks):
        ours = (manifest.input, manifest.output) == ("local-contrast", "cells")
        if not ours or manifest.tiling.fixed or max(size) > manifest.tiling.max_px:
            return False
    if context := preset.context:
        stretched = np.greater(small_size(context, size), size).any()
        if context.manifest.input != "grey" or context.manifest.tiling.fixed or stretched:
            return False
    return all(_entry(parse(model)) for model in members(preset))


def small_size(context: Model, size: Size) -> Size:
    tiling = context.manifest.tiling
    height, width = shrink(np.zeros(size, np.uint8), tiling.max_px, tiling.multiple).shape
    return height, width


def wrapped_blueprint(preset: Preset, size: Size) -> Blueprint:
    graph = Graph("")
    outputs: dict[str, int] = {}
    frames = graph.op("Unsqueeze", graph.op("Cast", "frames", to=TensorProto.FLOAT), [1])
    if preset.cracks:
        logits = _mean_logits(graph, preset, graph.op("Squeeze", preparing.contrast(graph, frames, size), [1]), size)
        outputs |= compacting.compact(graph, logits, size, logit(preset.decision.threshold))
    if context := preset.context:
        small = preparing.shrunken(graph, frames, size, small_size(context, size), context.manifest.tiling.max_px)
        graph.op("ReduceMean", small, [1, 2, 3], keepdims=0, to_name=LEVEL)
        signed = graph.op("Sub", graph.op("Squeeze", small, [1]), float(MID_GREY))
        graph.op("Identity", _network(graph, context, signed), to_name=CELLS)
        outputs |= {LEVEL: TensorProto.FLOAT, CELLS: TensorProto.FLOAT}
    whole = helper.make_graph(
        graph.nodes,
        "scan",
        [helper.make_tensor_value_info("frames", TensorProto.UINT8, ["frames", *size])],
        [helper.make_tensor_value_info(name, kind, None) for name, kind in outputs.items()],
        graph.constants,
    )
    model = helper.make_model_gen_version(whole, opset_imports=[helper.make_opsetid("", OPSET)])
    name = f"{preset.name} at {size[1]} × {size[0]}"
    return Blueprint(name, model.SerializeToString(), ((1, *size), (FRAMES, *size), (FRAMES, *size)))


def _mean_logits(graph: Graph, preset: Preset, contrast: str, size: Size) -> str:
    """Turns of one shape go through a network together, as a larger batch."""
    parts = []
    for transposed in (0, 1):
        if not (mirrorings := [(down, across) for down, across, each in TURNS[: preset.turns] if each == transposed]):
            continue
        order, turned_size = ([0, 2, 1], size[::-1]) if transposed else ([0, 1, 2], size)
        stack = graph.op("Concat", *(_mirrored(graph, contrast, *each) for each in mirrorings), axis=0)
        stack = graph.op("Transpose", stack, perm=order)
        summed = graph.op("Sum", *(_logits(graph, model, stack, turned_size) for model in preset.cracks))
        summed = graph.op("Reshape", graph.op("Transpose", summed, perm=order), [len(mirrorings), -1, *size])
        parts += [_mirrored(graph, graph.op("Gather", summed, index), *each) for index, each in enumerate(mirrorings)]
    return graph.op("Mul", graph.op("Sum", *parts), 1 / preset.turns / len(preset.cracks))


def _mirrored(graph: Graph, images: str, down: int, across: int) -> str:
    axes = [axis for axis, mirrored in ((1, down), (2, across)) if mirrored]
    ends = [np.iinfo(np.int32).min + 1] * len(axes)
    return graph.op("Slice", images, [-1] * len(axes), ends, axes, [-1] * len(axes)) if axes else images


def _logits(graph: Graph, model: Model, contrast: str, size: Size) -> str:
    """One for each pixel, as `CrackFinder.logits(...).pixels()` gives them."""
    manifest, cell = model.manifest, model.manifest.cell
    below, beside = (-side % manifest.tiling.multiple for side in size)
    height, width = size[0] + below, size[1] + beside
    padded = graph.op("Pad", contrast, [0, 0, 0, 0, below, beside], mode="edge")
    cells = _network(graph, model, padded, manifest.logit_step)
    cells = graph.op("Reshape", cells, [-1, height // cell, width // cell, cell, cell])
    pixels = graph.op("Reshape", graph.op("Transpose", cells, perm=[0, 1, 3, 2, 4]), [-1, height, width])
    return graph.op("Slice", pixels, [0, 0], size, [1, 2])


def _network(graph: Graph, model: Model, levels: str, step: float = 1.0) -> str:
    """Copies the network into the graph, from whole numbers in FP32 to its output times `step`.

    Only its declared input holds it to a batch of one, and that is left behind.
    """
    network = compose.add_prefix(to_half(parse(model)), f"network.{len(graph.nodes)}.")
    inner, entry = network.graph, _entry(network)
    if entry and entry.op_type == "DequantizeLinear":
        # TensorRT keeps a convolution in INT8 only after a pair with the same step.
        graph.op("QuantizeLinear", graph.op("Mul", levels, entry.input[1]), *entry.input[1:], to_name=entry.input[0])
    else:
        graph.op("Identity", levels, to_name=inner.input[0].name)
    graph.nodes.extend(inner.node)
    graph.constants.extend(inner.initializer)
    output = inner.output[0]
    if output.type.tensor_type.elem_type == TensorProto.INT8:
        return graph.op("DequantizeLinear", output.name, step, np.int8(0))
    return graph.op("Mul", graph.op("Cast", output.name, to=TensorProto.FLOAT), step)


def _entry(model: onnx.ModelProto) -> onnx.NodeProto | None:
    """The one node that makes floats of the input, if the graph is as our own exports are."""
    readers = [node for node in model.graph.node if model.graph.input[0].name in node.input]
    ours = [(each.domain, each.version) for each in model.opset_import] == [("", OPSET)]
    return readers[0] if ours and [node.op_type for node in readers] in (["Cast"], ["DequantizeLinear"]) else None
