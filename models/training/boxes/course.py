"""Teaches YOLOX to box cracks, damage and what surrounds them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import torch
from torch import Tensor

from models.boxes import BoxFinder
from models.datasets.names import CLASSES
from models.errors import ModelInputError
from models.manifest import VERSION, Manifest, Model
from models.networks.yolox.network import WithConfidences
from models.runtimes.cpu import CpuRuntime
from models.training.boxes.albums import Album, load_album
from models.training.boxes.batches import Batches
from models.training.boxes.loss import box_loss, cover_loss
from models.training.boxes.recipe import BoxRecipe, BoxSource
from models.training.boxes.scores import best_threshold, summarise, try_out
from models.training.boxes.simota import Truth
from models.training.export import to_onnx
from models.training.trainer import Trainer


class BoxCourse:
    """`albums`, if given, stand for the `train` splits of `folders`."""

    def __init__(self, recipe: BoxRecipe, folders: Sequence[Path], seed: int, albums: Sequence[Album] = ()) -> None:
        self.network: torch.nn.Module = recipe.network.build()
        self._recipe = recipe
        self._folders = folders
        self._seed = seed
        self._albums = albums
        self._fed: Iterator[list[Tensor]] | None = None

    def _batches(self) -> Batches:
        albums = self._albums or training_albums(self._recipe.sets, self._folders, self._recipe.max_px)
        if not any(picture.things for album in albums for picture in album.pictures):
            raise ModelInputError(f"{self._folders[0]}: no training image has a label in it. Check the labels.")
        return Batches(self._recipe, albums, self._seed)

    def loss(self, trainer: Trainer) -> Tensor:
        self._fed = self._fed or trainer.batches(self._batches().batch)
        images, labelled, cover, crops, kinds, boxes = next(self._fed)
        truth = Truth(labelled, crops, kinds, boxes, images.shape[1:])
        output = trainer.forward(images.float())
        loss = box_loss(
            output, truth, with_l1=self._recipe.is_plain(trainer.step), least_cells=self._recipe.least_cells
        )
        return loss + self._recipe.cover_weight * cover_loss(output, cover, labelled)

    def export(self, int8: bool) -> Model:
        """Always FP32, which is quick enough on so small an image."""
        recipe = self._recipe
        graph = to_onnx(WithConfidences(self.network), recipe.tiling, "boxes", {1: "cells"})
        manifest = Manifest(
            version=VERSION,
            name=recipe.name,
            input="grey",
            output="boxes",
            classes=CLASSES,
            tiling=recipe.tiling,
            class_thresholds={str(kind): threshold for kind, threshold in recipe.thresholds.items()},
            training_data=tuple(source.name for source in recipe.sets),
        )
        return Model(manifest, graph.SerializeToString())

    def scored(self, model: Model) -> Model:
        """The thresholds are chosen here too."""
        recipe, finder = self._recipe, cpu_finder(model)
        tried = {
            f"{folder.name}/val": try_out(finder, load_album(source, chosen, None))
            for source, folder in zip(recipe.sets, self._folders, strict=False)
            if (chosen := source.examples(folder, "val"))
        }
        thresholds: dict[str, float] = {
            kind: recipe.thresholds.get(kind)
            or best_threshold(
                [each for outcomes in tried.values() for each in outcomes.get(kind, ())], recipe.stray_cost
            )
            for kind in CLASSES
        }
        scores = {name: summarise(outcomes, thresholds) for name, outcomes in tried.items()}
        return Model(msgspec.structs.replace(model.manifest, class_thresholds=thresholds, scores=scores), model.onnx)


def training_albums(sources: Sequence[BoxSource], folders: Sequence[Path], max_px: int) -> list[Album]:
    return [
        load_album(source, source.examples(folder, "train"), max_px)
        for source, folder in zip(sources, folders, strict=True)
    ]


def cpu_finder(model: Model) -> BoxFinder:
    return BoxFinder(model.manifest, CpuRuntime(model.onnx, torch.get_num_threads()))
