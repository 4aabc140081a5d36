"""Writes ONNX graphs, an operator at a time."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 19


class Graph:
    """A tensor is its name. Any other operand becomes a constant, in FP32 or INT64 unless it is an array."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._prefix = prefix

    def op(self, operator: str, *operands: Any, to_name: str = "", **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        output = to_name or f"{self._prefix}{operator}.{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"{self._prefix}constant.{len(self.constants)}"
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def replace_nodes_of(self, model: onnx.ModelProto) -> onnx.ModelProto:
        """A copy of `model` with these nodes, and only the constants that they use."""
        used = {name for node in self.nodes for name in node.input}
        # A branch or a loop can use a constant without naming it as an input.
        nested = any(attribute.HasField("g") for node in self.nodes for attribute in node.attribute)
        constants = [each for each in (*model.graph.initializer, *self.constants) if nested or each.name in used]
        stored = {each.name for each in model.graph.initializer}
        inputs = [each for each in model.graph.input if each.name not in stored]
        graph = helper.make_graph(self.nodes, model.graph.name, inputs, model.graph.output, constants)
        return helper.make_model(graph, opset_imports=model.opset_import, ir_version=max(model.ir_version, 4))
