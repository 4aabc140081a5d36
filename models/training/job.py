"""The training job: a recipe and data in, a model's folder out."""

import csv
import shutil
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from models.datasets import examples
from models.errors import ModelInputError
from models.finder import CrackFinder
from models.manifest import Model
from models.networks.linenet import LineNet
from models.runtimes.cpu import CpuRuntime
from models.scores import evaluate
from models.training.crops import Crops
from models.training.export import export
from models.training.recipe import Recipe, load_recipe
from models.training.trainer import Trainer, build_network

WEIGHTS = "weights.safetensors"
RECIPE = "recipe.toml"
_CALIBRATION_BATCHES = 12
_HARD_AREA_PX = 60


class Checkpoint(msgspec.Struct, frozen=True):
    step: int
    loss: float
    scores: dict[str, dict[str, float]]


class TrainingJob:
    """Trains into `out`, carrying on from the checkpoint there if the same recipe left one."""

    def __init__(self, recipe_path: Path, data: Sequence[Path], out: Path, start_from: Path | None) -> None:
        self.recipe = load_recipe(recipe_path)
        self._folders = _set_folders(self.recipe, data)
        self._out = out
        self._checkpoint = out / "checkpoint.pt"
        self.trainer = Trainer(self.recipe)
        if (out / RECIPE).exists() and (out / WEIGHTS).exists() != self._checkpoint.exists():
            raise ModelInputError(f"{out} already holds a model. Choose another --out.")
        if self._checkpoint.exists():
            if load_recipe(out / RECIPE) != self.recipe:
                raise ModelInputError(f"{out} was trained with another recipe. Choose another --out.")
            self.trainer.resume(self._checkpoint)
        elif start_from:
            _load_weights(self.trainer.network, start_from)
        self._crops = Crops(self.recipe, self._folders, seed=self.trainer.step)
        out.mkdir(parents=True, exist_ok=True)
        if recipe_path.resolve() != (out / RECIPE).resolve():
            shutil.copyfile(recipe_path, out / RECIPE)

    def run(self, on_checkpoint: Callable[[Checkpoint], None]) -> None:
        losses = []
        while self.trainer.step < self.recipe.steps:
            batch = self._crops.batch()
            loss, false_areas = self.trainer.learn(batch)
            losses.append(loss)
            if max(false_areas) >= _HARD_AREA_PX:
                self._crops.remember(batch.spots[int(np.argmax(false_areas))])
            step = self.trainer.step
            if step % self.recipe.checkpoint_steps == 0 or step == self.recipe.steps:
                on_checkpoint(self._save(statistics.fmean(losses)))
                losses.clear()

    def _save(self, loss: float) -> Checkpoint:
        self.trainer.save(self._checkpoint)
        weights = self.trainer.network.state_dict()
        save_file({name: tensor.cpu().contiguous() for name, tensor in weights.items()}, self._out / WEIGHTS)
        model = _scored(self.trainer.network, self.recipe, self._crops, self._folders)
        model.save(self._out)
        checkpoint = Checkpoint(self.trainer.step, loss, model.manifest.scores)
        row = {"step": checkpoint.step, "loss": round(loss, 4)} | {
            f"{name} {score}": value
            for name, scores in checkpoint.scores.items()
            for score, value in scores.items()
        }
        with (self._out / "progress.csv").open("a", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(row))
            if not file.tell():
                writer.writeheader()
            writer.writerow(row)
        return checkpoint


def export_folder(folder: Path, data: Sequence[Path], out: Path, int8: bool) -> Model:
    """Exports the weights and recipe in `folder` again. INT8 takes its ranges from the training data."""
    recipe = load_recipe(folder / RECIPE)
    network = build_network(recipe)
    _load_weights(network, folder)
    if int8:
        folders = _set_folders(recipe, data)
        model = _scored(network, recipe, Crops(recipe, folders, seed=0), folders)
    else:
        model = export(network, recipe, None)
    model.save(out)
    return model


def _scored(network: LineNet, recipe: Recipe, crops: Crops, folders: Sequence[Path]) -> Model:
    """The INT8 model, with its scores on each `val` split in the manifest."""
    model = export(network, recipe, (crops.batch().contrast for _ in range(_CALIBRATION_BATCHES)))
    finder = CrackFinder(model.manifest, CpuRuntime(model.onnx, threads=0))
    scores = {
        f"{folder.name}/val": evaluate(finder, examples(folder, "val"))
        for folder in folders
        if (folder / "val" / "masks").is_dir()
    }
    return Model(msgspec.structs.replace(model.manifest, scores=scores), model.onnx)


def _set_folders(recipe: Recipe, data: Sequence[Path]) -> list[Path]:
    folders = []
    for source in recipe.sets:
        places = [root if root.name == source.name else root / source.name for root in data]
        found = [place for place in places if (place / "train").is_dir()]
        if not found:
            raise ModelInputError(
                f"The recipe's set {source.name!r} is in no --data folder. "
                f"Give the folder that holds {source.name}/train."
            )
        folders.append(found[0])
    return folders


def _load_weights(network: LineNet, folder: Path) -> None:
    try:
        network.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, SafetensorError) as error:
        raise ModelInputError(f"{folder / WEIGHTS}: missing or damaged. Give a trained model.") from error
    except RuntimeError as error:
        raise ModelInputError(
            f"{folder / WEIGHTS} doesn't fit the recipe. Copy [network] from {folder / RECIPE}."
        ) from error
