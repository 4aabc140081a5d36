"""`local_contrast` and `shrink` as graphs. Frames are (frames, 1, height, width), in FP32.

They round wherever OpenCV does, so that the networks see what they were trained on.
"""

import cv2
import numpy as np

from models.boxes import SAMPLES_PER_PX
from models.contrast import DARKEST_MEAN, LEVELS
from models.runtimes.gpu.graphs import Graph

Size = tuple[int, int]  # height and width

_COARSE_PX = 16
_BLUR = 5
LEAST_SIDE_PX = _COARSE_PX * (_BLUR // 2) + 1  # the blur's border is mirrored, and needs that much to mirror


def contrast(graph: Graph, frames: str, size: Size) -> str:
    coarse = (-(-size[0] // _COARSE_PX), -(-size[1] // _COARSE_PX))
    sampled = (coarse[0] * 4, coarse[1] * 4)
    mean = _average(graph, _sample(graph, frames, sampled), sampled, coarse)
    mean = graph.op("Pad", mean, [0, 0, _BLUR // 2, _BLUR // 2] * 2, mode="reflect")
    mean = graph.op("Round", graph.op("AveragePool", mean, kernel_shape=[_BLUR, _BLUR]))
    mean = _sample(graph, graph.op("Max", mean, float(DARKEST_MEAN)), size)
    ratio = graph.op("Round", graph.op("Div", graph.op("Mul", frames, float(LEVELS)), mean))
    return graph.op("Sub", graph.op("Min", ratio, 255.0), float(LEVELS))


def shrunken(graph: Graph, frames: str, size: Size, small: Size, max_px: int) -> str:
    if max_px / max(size) < 1 / SAMPLES_PER_PX:
        size = (small[0] * SAMPLES_PER_PX, small[1] * SAMPLES_PER_PX)
        frames = _sample(graph, frames, size)
    return _average(graph, frames, size, small)


def _sample(graph: Graph, frames: str, size: Size) -> str:
    sizes = graph.op("Concat", graph.op("Slice", graph.op("Shape", frames), [0], [2]), size, axis=0)
    sampled = graph.op("Resize", frames, "", "", sizes, mode="linear", coordinate_transformation_mode="half_pixel")
    return graph.op("Floor", graph.op("Add", sampled, 0.5))


def _average(graph: Graph, frames: str, size: Size, small: Size) -> str:
    if size[0] % small[0] == size[1] % small[1] == 0:
        factors = [size[0] // small[0], size[1] // small[1]]
        return graph.op("Round", graph.op("AveragePool", frames, kernel_shape=factors, strides=factors))
    # Averaging is linear, so its matrix is what it makes of the identity.
    down, across = (
        cv2.resize(np.eye(side, dtype=np.float32), (fewer, side), interpolation=cv2.INTER_AREA)
        for side, fewer in zip(size, small, strict=True)
    )
    return graph.op("Round", graph.op("MatMul", down.T, graph.op("MatMul", frames, across)))
