"""Gets the marked pixels off the GPU without the rest.

An engine's outputs have fixed sizes, and TensorRT-RTX has no NonZero. So the frame is cut into blocks, and those
with the highest logits come back, with a count of those that hold a mark. If the count is more than came back,
the host fetches every block, which otherwise stays on the GPU.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from models.marks import Marks
from models.runtimes.gpu.graphs import Graph
from models.runtimes.gpu.preparing import Size

BLOCK_PX = 16
MOST_BLOCKS = 2048  # more than photographs of cracked concrete need. TensorRT's TopK stops at 3840
COUNT, PLACES, BEST, EVERY = "count", "places", "best", "every"

_UNMARKED = np.float16(-60000)


def compact(graph: Graph, logits: str, size: Size, level: float) -> dict[str, int]:
    """Adds the outputs, and gives the type of each."""
    rows, columns = (-(-side // BLOCK_PX) for side in size)
    marked = graph.op("Where", graph.op("Greater", logits, level), logits, float(_UNMARKED))
    marked = graph.op("Pad", marked, [0, 0, 0, 0, *(-side % BLOCK_PX for side in size)], float(_UNMARKED))
    blocks = graph.op("Reshape", marked, [-1, rows, BLOCK_PX, columns, BLOCK_PX])
    blocks = graph.op("Reshape", graph.op("Transpose", blocks, perm=[0, 1, 3, 2, 4]), [-1, rows * columns, BLOCK_PX**2])
    graph.op("Cast", blocks, to=TensorProto.FLOAT16, to_name=EVERY)
    peaks = graph.op("ReduceMax", blocks, [2], keepdims=0)
    holding = graph.op("Cast", graph.op("Greater", peaks, level), to=TensorProto.INT32)
    graph.op("ReduceSum", holding, [1], keepdims=0, to_name=COUNT)
    most = graph.constant([min(MOST_BLOCKS, rows * columns)])
    graph.nodes.append(helper.make_node("TopK", [peaks, most], ["highest", "ranked"], axis=1))
    graph.op("Cast", "ranked", to=TensorProto.INT32, to_name=PLACES)
    graph.op("GatherND", EVERY, graph.op("Unsqueeze", "ranked", [2]), batch_dims=1, to_name=BEST)
    return {COUNT: TensorProto.INT32, PLACES: TensorProto.INT32, BEST: TensorProto.FLOAT16, EVERY: TensorProto.FLOAT16}


def marks_in(blocks: NDArray[np.float16], places: NDArray[Any], size: Size) -> Marks:
    """`places` numbers each block in reading order. Nothing returned refers to either array."""
    found = np.flatnonzero(blocks.view(np.int16) != _UNMARKED.view(np.int16))  # NumPy is slow with FP16
    block, down, across = np.unravel_index(found, (len(blocks), BLOCK_PX, BLOCK_PX))
    row, column = np.divmod(places[block].astype(np.intp), -(-size[1] // BLOCK_PX))
    logits = blocks.reshape(-1)[found].astype(np.float32)
    return Marks(row * BLOCK_PX + down, column * BLOCK_PX + across, logits, size)
