"""A trained network as a model that the runtimes load."""

import copy
import io
import warnings
from collections.abc import Iterable

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from models.manifest import VERSION, Manifest, Model, Tiling
from models.networks.linenet import CELL, LineNet
from models.training.quantise import LOGIT_STEP, quantise
from models.training.recipe import Recipe


class _FromInt8(torch.nn.Module):
    def __init__(self, network: LineNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, contrast: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.network(contrast.float())
        return logits


def export(network: LineNet, recipe: Recipe, calibration: Iterable[NDArray[np.int8]] | None) -> Model:
    """INT8, with ranges taken from the `calibration` batches, or FP32 without them."""
    stride = recipe.network.stride_px
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            _FromInt8(copy.deepcopy(network).cpu()).eval(),
            (torch.zeros(1, 2 * stride, 2 * stride, dtype=torch.int8),),
            buffer,  # type: ignore[arg-type]
            input_names=["contrast"],
            output_names=["logits"],
            dynamic_axes={"contrast": {1: "height", 2: "width"}, "logits": {1: "rows", 2: "columns"}},
            opset_version=19,
            dynamo=False,
        )
    graph = onnx.load_from_string(buffer.getvalue())
    if calibration is not None:
        graph = quantise(graph, (np.concatenate(batch)[None] for batch in calibration))
    manifest = Manifest(
        version=VERSION,
        name=recipe.name,
        precision="fp32" if calibration is None else "int8",
        cell=CELL,
        logit_step=1.0 if calibration is None else LOGIT_STEP,
        tiling=Tiling(multiple=stride, margin_px=6 * stride),
        decision=recipe.decision,
        training_data=tuple(source.name for source in recipe.sets),
    )
    return Model(manifest, graph.SerializeToString())
