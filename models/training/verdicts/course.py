"""Teaches StripNet to tell which of a crack model's candidates are cracks."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.finder import CrackFinder
from models.manifest import VERSION, Manifest, Model, Probability, Tiling, load_model
from models.networks.stripnet import StripNet
from models.runtimes.cpu import CpuRuntime
from models.strips import CELL_ROWS, WIDTH
from models.training.cracks.crops import Crops
from models.training.cracks.recipe import CropRecipe
from models.training.export import to_onnx
from models.training.quantise import LOGIT_STEP, quantise
from models.training.recipe import Count
from models.training.trainer import Trainer
from models.training.verdicts.windows import Window, Windows

_CALIBRATION_BATCHES = 12


class VerdictRecipe(CropRecipe, frozen=True, tag="verdicts"):
    """The candidates are what the `proposer` model marks above `threshold`, in varied crops of the sets."""

    proposer: str = "linenet"
    threshold: Probability = 0.2
    width: Count = 16


class VerdictCourse:
    def __init__(self, recipe: VerdictRecipe, folders: Sequence[Path], seed: int) -> None:
        self.network: torch.nn.Module = StripNet(recipe.width)
        self._recipe = recipe
        self._folders = folders
        self._seed = seed

    @cached_property
    def _windows(self) -> Windows:
        recipe, model = self._recipe, load_model(self._recipe.proposer)
        proposer = CrackFinder(model.manifest, CpuRuntime(model.onnx, torch.get_num_threads()))
        return Windows(Crops(recipe, self._folders, self._seed), proposer, recipe.threshold)

    def loss(self, trainer: Trainer) -> Tensor:
        batch = self._batch()
        logits = trainer.forward(trainer.tensor(batch.contrast).float()).float().flatten(1)
        votes = trainer.tensor(batch.votes).view(len(logits), -1, CELL_ROWS).mean(2)
        entropy = functional.binary_cross_entropy_with_logits(logits, (votes > 0).float(), votes.abs(), reduction="sum")
        return entropy / (votes.abs().sum() + 1)

    def export(self, int8: bool) -> Model:
        tiling = Tiling(multiple=WIDTH, max_px=2048, margin_px=WIDTH)
        graph = to_onnx(self.network, tiling, "logits", {1: "cells", 2: "columns"})
        if int8:
            graph = quantise(graph, (self._batch().contrast.reshape(1, -1, WIDTH) for _ in range(_CALIBRATION_BATCHES)))
        manifest = Manifest(
            version=VERSION,
            name=self._recipe.name,
            input="strips",
            output="verdicts",
            precision="int8" if int8 else "fp32",
            logit_step=LOGIT_STEP if int8 else 1.0,
            tiling=tiling,
            training_data=tuple(dict.fromkeys(source.name for source in self._recipe.sets)),
        )
        return Model(manifest, graph.SerializeToString())

    def scored(self, model: Model) -> Model:
        return model

    def _batch(self) -> Window:
        drawn = self._windows.draw(self._recipe.batch)
        return Window(np.stack([each.contrast for each in drawn]), np.stack([each.votes for each in drawn]))
