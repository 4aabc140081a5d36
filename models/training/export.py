"""A trained network as ONNX."""

import copy
import io
import warnings

import onnx
import torch

from models.manifest import Tiling


class _FromInt8(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = self.network(image.float())
        return output


def to_onnx(network: torch.nn.Module, tiling: Tiling, output: str, output_axes: dict[int, str]) -> onnx.ModelProto:
    """It takes int8 as (1, height, width), of any size that the tiling allows."""
    side = tiling.max_px if tiling.fixed else 2 * tiling.multiple
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _FromInt8(copy.deepcopy(network).cpu()).eval(),
            (torch.zeros(1, side, side, dtype=torch.int8),),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=[output],
            dynamic_axes=None if tiling.fixed else {"image": {1: "height", 2: "width"}, output: output_axes},
            opset_version=19,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())
