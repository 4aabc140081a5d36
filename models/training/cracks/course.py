"""Teaches a network to mark crack pixels, returning to the places where it was wrong."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from models.datasets import examples, has_split
from models.finder import CrackFinder
from models.manifest import VERSION, Manifest, Model
from models.networks.linenet import LineNet
from models.networks.tutor import Tutor
from models.runtimes.cpu import CpuRuntime
from models.scores import evaluate
from models.training.cracks.crops import BODY, CENTRELINE, CLEAR, DOUBTED, Crops, Spot
from models.training.cracks.mistakes import MOST_SPOTS, Mistakes, false_areas
from models.training.cracks.recipe import CrackRecipe
from models.training.cracks.teachers import beliefs
from models.training.export import to_onnx
from models.training.quantise import LOGIT_STEP, quantise
from models.training.splitting import with_parts
from models.training.trainer import Trainer

_ON_CRACK_SHARE = 0.55
_HARD_AREA_PX = 60
_CROPS_A_MISTAKE = 16  # only the worst of so many is kept
_MINED_SHARE = 0.7
_CALIBRATION_BATCHES = 12
_GATE_BATCHES = 100
_DOUBTED_WEIGHT = 0.3
_TEACHERS_WEIGHT = 15


class CrackCourse:
    def __init__(
        self, recipe: CrackRecipe, folders: Sequence[Path], seed: int, teachers: Sequence[torch.nn.Module]
    ) -> None:
        self.network: torch.nn.Module = recipe.build()
        self._recipe = recipe
        self._folders = folders
        self._seed = seed
        self._teachers = teachers
        self._mistakes = Mistakes()
        self._mined = False
        self._fed: Iterator[list[Tensor]] | None = None

    @cached_property
    def _crops(self) -> Crops:
        return Crops(self._recipe, self._folders, self._seed)

    def loss(self, trainer: Trainer) -> Tensor:
        recipe = self._recipe
        if recipe.stage_one_steps and trainer.step >= recipe.stage_one_steps and not self._mined:
            self._mine(trainer)
        self._fed = self._fed or self._begin(trainer)
        contrast, labels, spots = next(self._fed)
        logits, labels = trainer.forward(contrast := contrast.float()).float(), self._in_cells(labels)
        if not recipe.stage_one_steps:
            areas, worst = false_areas(logits, labels, recipe.network.cell).topk(-(-len(spots) // _CROPS_A_MISTAKE))
            self._mistakes.add(spots[worst[areas >= _HARD_AREA_PX]].tolist())
        if not self._teachers:
            return crack_loss(logits, labels)
        taught = self._in_cells(beliefs(self._teachers, trainer, contrast))
        return crack_loss(logits, labels) + _TEACHERS_WEIGHT * functional.binary_cross_entropy_with_logits(
            logits, taught
        )

    def export(self, int8: bool) -> Model:
        """The attention networks pool and gate in floating point, so only LineNet is ever INT8."""
        recipe, tiling = self._recipe, self._recipe.network.tiling(self._recipe.crop_px)
        int8 = int8 and isinstance(self.network, LineNet)
        graph = to_onnx(self.network, tiling, "logits", {1: "rows", 2: "columns"})
        if int8:
            graph = quantise(graph, self._samples(_CALIBRATION_BATCHES))
        manifest = Manifest(
            version=VERSION,
            name=recipe.name,
            input="local-contrast",
            output="cells",
            precision="int8" if int8 else "fp32",
            cell=recipe.network.cell,
            logit_step=LOGIT_STEP if int8 else 1.0,
            tiling=tiling,
            decision=recipe.decision,
            training_data=tuple(dict.fromkeys(source.name for source in recipe.sets)),
        )
        model = Model(manifest, graph.SerializeToString())
        splits = int8 and not isinstance(self.network, Tutor)
        return with_parts(model, self._samples(min(_GATE_BATCHES, recipe.steps))) if splits else model

    def scored(self, model: Model) -> Model:
        finder = CrackFinder(model.manifest, CpuRuntime(model.onnx, torch.get_num_threads()))
        labelled = [not source.unlabelled for source in self._recipe.sets]
        scores = {
            f"{folder.name}/val": evaluate(finder.mask, examples(folder, "val"))
            for folder in dict.fromkeys(compress(self._folders, labelled))
            if has_split(folder, "val")
        }
        return replace(model, manifest=replace(model.manifest, scores=scores))

    def _samples(self, batches: int) -> Iterator[NDArray[np.int8]]:
        """Each is sixteen crops as one image."""
        for _ in range(batches):
            spots = [self._crops.spot(_ON_CRACK_SHARE) for _ in range(16)]
            yield np.concatenate(self._crops.batch(spots).contrast)[None]

    def _begin(self, trainer: Trainer) -> Iterator[list[Tensor]]:
        crops, recipe = self._crops, self._recipe
        for teacher in self._teachers:
            trainer.place(teacher).eval()

        def make(step: int) -> list[NDArray[Any]]:
            crops.random = np.random.default_rng([recipe.seed, self._seed, step + 1])
            batch = crops.batch([self._spot() for _ in range(recipe.batch)])
            return [batch.contrast, batch.labels, np.array(batch.spots)]

        return trainer.batches(make)

    def _spot(self) -> Spot:
        if spot := self._mistakes.draw(self._crops.random, self._recipe.hard_share):
            return spot
        return self._crops.cracked_spot() if self._recipe.stage_one_steps else self._crops.spot(_ON_CRACK_SHARE)

    def _mine(self, trainer: Trainer) -> None:
        """Keeps those crack-free crops of the training images that have the largest false areas."""
        recipe = self._recipe
        found: list[tuple[float, Spot, np.bool_]] = []
        self.network.eval()
        with torch.no_grad():
            for _ in range(min(recipe.stage_one_steps, MOST_SPOTS * 2 // recipe.batch)):
                batch = self._crops.batch([self._crops.spot(0) for _ in range(recipe.batch)])
                logits = trainer.forward(trainer.tensor(batch.contrast).float())
                areas = false_areas(logits, self._in_cells(trainer.tensor(batch.labels)), recipe.network.cell).tolist()
                found += zip(areas, batch.spots, (labels.max() >= BODY for labels in batch.labels), strict=True)
        self.network.train()
        wrong = sorted(((area, spot) for area, spot, cracked in found if area and not cracked), key=lambda x: x[0])
        self._mistakes.add(spot for _, spot in wrong[round(len(wrong) * (1 - _MINED_SHARE)) :])
        self._mined = True

    def _in_cells(self, pixels: Tensor) -> Tensor:
        return functional.pixel_unshuffle(pixels[:, None], self._recipe.network.cell).permute(0, 2, 3, 1).contiguous()


def crack_loss(logits: Tensor, labels: Tensor) -> Tensor:
    body, line = (labels >= BODY).float(), (labels == CENTRELINE).float()
    weight = torch.where(labels == DOUBTED, _DOUBTED_WEIGHT, (labels >= CLEAR).float())
    probability = logits.sigmoid() * weight
    entropy = functional.binary_cross_entropy_with_logits(logits, body, weight)
    dice = 1 - (2 * (probability * body).sum() + 1) / (probability.sum() + body.sum() + 1)
    # Area favours wide cracks. This term gives every metre of crack the same worth.
    missed = (line * (1 - probability)).sum() / (line.sum() + 1)
    return 5 * entropy + dice + 0.4 * missed
