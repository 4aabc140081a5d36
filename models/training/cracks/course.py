"""Teaches a network to mark crack pixels, returning to the places where it was wrong."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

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
from models.training.cracks.crops import BODY, CENTRELINE, CLEAR, DOUBTED, Batch, Crops, Spot
from models.training.cracks.recipe import CrackRecipe
from models.training.cracks.teachers import Teachers
from models.training.export import to_onnx
from models.training.quantise import LOGIT_STEP, quantise
from models.training.splitting import with_parts
from models.training.trainer import Trainer

_ON_CRACK_SHARE = 0.55
_HARD_AREA_PX = 60
_HARD_SPOTS = 3000
_MINED_SHARE = 0.7
_CALIBRATION_BATCHES = 12
_GATE_BATCHES = 100
_LABEL_SLACK_PX = 8
_DOUBTED_WEIGHT = 0.15
_TEACHERS_WEIGHT = 15


class CrackCourse:
    def __init__(self, recipe: CrackRecipe, folders: Sequence[Path], seed: int, teachers: Sequence[Model]) -> None:
        self.network: torch.nn.Module = recipe.build()
        self._recipe = recipe
        self._folders = folders
        self._seed = seed
        self._hard: deque[Spot] = deque(maxlen=_HARD_SPOTS)
        self._mined = False
        self._teachers = Teachers(teachers, torch.get_num_threads(), seed) if teachers else None
        self._teaching = ThreadPoolExecutor(1)
        self._lessons: deque[tuple[Batch, Future[NDArray[np.float32]] | None]] = deque()

    @cached_property
    def _crops(self) -> Crops:
        return Crops(self._recipe, self._folders, self._seed)

    def loss(self, trainer: Trainer) -> Tensor:
        recipe = self._recipe
        if recipe.stage_one_steps and trainer.step >= recipe.stage_one_steps and not self._mined:
            self._mine(trainer)
        batch, taught = self._lesson()
        logits, labels = self._forward(trainer, batch)
        if not recipe.stage_one_steps:
            areas = _false_areas(logits, labels, recipe.network.cell)
            if areas.max() >= _HARD_AREA_PX:
                self._hard.append(batch.spots[int(areas.argmax())])
        loss = crack_loss(logits, labels)
        if taught:
            beliefs = self._in_cells(trainer.tensor(taught.result())).sigmoid()
            loss = loss + _TEACHERS_WEIGHT * functional.binary_cross_entropy_with_logits(logits, beliefs)
        return loss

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
        scores = {
            f"{folder.name}/val": evaluate(finder.mask, examples(folder, "val"))
            for folder in dict.fromkeys(self._folders)
            if has_split(folder, "val")
        }
        return replace(model, manifest=replace(model.manifest, scores=scores))

    def _samples(self, batches: int) -> Iterator[NDArray[np.int8]]:
        """Each is sixteen crops as one image."""
        for _ in range(batches):
            spots = [self._crops.spot(_ON_CRACK_SHARE) for _ in range(16)]
            yield np.concatenate(self._crops.batch(spots).contrast)[None]

    def _lesson(self) -> tuple[Batch, Future[NDArray[np.float32]] | None]:
        """A batch, and any teachers' logits for it. They work ahead, in a thread of their own."""
        while len(self._lessons) < (3 if self._teachers else 1):
            batch = self._crops.batch([self._spot() for _ in range(self._recipe.batch)])
            taught = self._teaching.submit(self._teachers.logits, batch.contrast) if self._teachers else None
            self._lessons.append((batch, taught))
        return self._lessons.popleft()

    def _spot(self) -> Spot:
        random, two_stage = self._crops.random, bool(self._recipe.stage_one_steps)
        # A few hard places, drawn often, would only be learnt by heart.
        if random.random() < self._recipe.hard_share * min(1, len(self._hard) / 300):
            return self._hard[random.integers(len(self._hard))]
        spot = self._crops.spot(1 if two_stage else _ON_CRACK_SHARE)
        while two_stage and not len(spot.picture.on_crack):
            spot = self._crops.spot(1)
        return spot

    def _mine(self, trainer: Trainer) -> None:
        """Keeps those crack-free crops of the training images that have the largest false areas."""
        recipe = self._recipe
        found: list[tuple[float, Spot, np.bool_]] = []
        self.network.eval()
        with torch.no_grad():
            for _ in range(min(recipe.stage_one_steps, _HARD_SPOTS * 2 // recipe.batch)):
                batch = self._crops.batch([self._crops.spot(0) for _ in range(recipe.batch)])
                areas = _false_areas(*self._forward(trainer, batch), recipe.network.cell).tolist()
                found += zip(areas, batch.spots, (labels.max() >= BODY for labels in batch.labels), strict=True)
        self.network.train()
        wrong = sorted(((area, spot) for area, spot, cracked in found if area and not cracked), key=lambda x: x[0])
        self._hard.extend(spot for _, spot in wrong[round(len(wrong) * (1 - _MINED_SHARE)) :])
        self._mined = True

    def _forward(self, trainer: Trainer, batch: Batch) -> tuple[Tensor, Tensor]:
        """The logits, and the labels in the same cells."""
        logits = trainer.forward(trainer.tensor(batch.contrast).float()).float()
        return logits, self._in_cells(trainer.tensor(batch.labels))

    def _in_cells(self, pixels: Tensor) -> Tensor:
        return functional.pixel_unshuffle(pixels[:, None], self._recipe.network.cell).permute(0, 2, 3, 1).contiguous()


def crack_loss(logits: Tensor, labels: Tensor) -> Tensor:
    body, line = (labels >= BODY).float(), (labels == CENTRELINE).float()
    weight = torch.where(labels == DOUBTED, _DOUBTED_WEIGHT, 1.0)
    probability = logits.sigmoid() * weight
    entropy = functional.binary_cross_entropy_with_logits(logits, body, weight)
    dice = 1 - (2 * (probability * body).sum() + 1) / (probability.sum() + body.sum() + 1)
    # Area favours wide cracks. This term gives every metre of crack the same worth.
    missed = (line * (1 - probability)).sum() / (line.sum() + 1)
    return 5 * entropy + dice + 0.4 * missed


def _false_areas(logits: Tensor, labels: Tensor, cell: int) -> Tensor:
    """For each crop, the pixels taken for crack where the labels say that there is none."""
    block = _LABEL_SLACK_PX // cell
    labelled = functional.max_pool2d(labels.amax(3)[:, None].float(), block)
    claimed = functional.avg_pool2d((logits > 0).sum(3)[:, None].float(), block) * block**2
    return (claimed * (functional.max_pool2d(labelled, 3, 1, 1) == CLEAR) * (labelled == CLEAR)).sum((1, 2, 3))
