"""All that an engine is built from."""

import math

import msgspec
import onnx

from models.errors import BackendError
from models.manifest import Model
from models.runtimes.gpu.library import Shape, build
from models.runtimes.gpu.precision import parse, to_half

_USUAL_SHAPE = (2176, 4096)
_MOST_ELEMENTS = 2**31 - 1


class Blueprint(msgspec.Struct, frozen=True):
    """`profile` is the least, the usual and the greatest shape of the input."""

    name: str
    onnx: bytes
    profile: tuple[Shape, Shape, Shape]

    def build(self) -> bytes:
        # Some of TensorRT's kernels index with 32 bits, and its builder doesn't always notice.
        if self._largest_tensor() > _MOST_ELEMENTS:
            raise BackendError(f"{self.name} has a tensor too large for TensorRT. Lower max_px in its manifest.")
        return build(self.name, self.onnx, self.profile)

    def _largest_tensor(self) -> int:
        model = onnx.load_from_string(self.onnx)
        for dim, side in zip(model.graph.input[0].type.tensor_type.shape.dim, self.profile[2], strict=False):
            dim.dim_value = side
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        shapes = (value.type.tensor_type.shape for value in (*graph.input, *graph.value_info, *graph.output))
        return max(math.prod(dim.dim_value or 1 for dim in shape.dim) for shape in shapes)


def plain_blueprint(model: Model) -> Blueprint:
    """The network alone, for one input of any size that its manifest allows."""
    manifest, tiling = model.manifest, model.manifest.tiling
    most = manifest.input_shape(tiling.max_px, tiling.max_px)
    usual = manifest.input_shape(*(min(side - side % tiling.multiple, tiling.max_px) for side in _USUAL_SHAPE))
    least = manifest.input_shape(tiling.multiple, tiling.multiple)
    graph = to_half(parse(model)).SerializeToString()
    return Blueprint(manifest.name, graph, (most, most, most) if tiling.fixed else (least, usual, most))
