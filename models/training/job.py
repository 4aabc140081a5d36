"""The training job: a recipe and data in, a model's folder out."""

import pickle
import shutil
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from msgspec.structs import replace
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from models.datasets import has_split
from models.errors import ModelInputError
from models.manifest import Model, load_model
from models.networks.tutor import Tutor
from models.reading import require_inside
from models.training.courses import Course, load_recipe, open_course
from models.training.cracks.recipe import CrackRecipe
from models.training.history import Checkpoint, History
from models.training.recipe import Recipe
from models.training.trainer import Trainer

WEIGHTS = "weights.safetensors"
RECIPE = "recipe.toml"
CHECKPOINT = "checkpoint.pt"

_GIVE_RESNET = "Give the weights of a ResNet with the recipe's `layers`, as timm publishes them."

WRITTEN = ("*", "*/*", "*/*/*")  # a folder that came from elsewhere may have links there


class TrainingJob:
    """Trains into `out`, carrying on from the checkpoint there if the same recipe left one."""

    def __init__(
        self,
        recipe_path: Path,
        data: Sequence[Path],
        out: Path,
        start_from: Path | None,
        tutors: Sequence[Path] = (),
    ) -> None:
        require_inside(out, *WRITTEN)
        self.recipe = load_recipe(recipe_path)
        self._recipe_path = recipe_path
        self.out = out
        resuming, self._folders = is_resumed(self.recipe, out), set_folders(self.recipe, data)
        self._history = History(out)
        self._course = open_course(self.recipe, self._folders, self._history.last_step, [*map(trained_network, tutors)])
        self.trainer = Trainer(self._course.network, self.recipe)
        if resuming:
            try:
                self.trainer.resume(out / CHECKPOINT)
            except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError) as error:
                raise ModelInputError(
                    f"{out / CHECKPOINT} is damaged, or holds more than weights. Train into a new folder --from {out}."
                ) from error
            return
        if isinstance(self.recipe, CrackRecipe) and self.recipe.resnet and isinstance(self._course.network, Tutor):
            _load_resnet(self._course.network, resnet_path(self.recipe.resnet.weights, data))
        if start_from:
            _load_weights(self._course.network, start_from)

    def has_val(self) -> bool:
        return _has_val(self._folders)

    def run(self, on_checkpoint: Callable[[Checkpoint], None]) -> None:
        recipe, trainer, losses = self.recipe, self.trainer, []
        while trainer.step < recipe.steps:
            loss = self._course.loss(trainer)
            trainer.learn(loss)
            losses.append(loss.item())
            if trainer.step % recipe.checkpoint_steps == 0 or trainer.step in recipe.stage_ends:
                model = self._course.scored(self._course.export(int8=True))
                _save(self._course, model, self._recipe_path, self.out)
                trainer.save(self.out / CHECKPOINT)
                if trainer.step in recipe.stage_ends[:-1]:
                    _save(self._course, model, self._recipe_path, self.out / "stage-one")
                checkpoint = Checkpoint(trainer.step, round(statistics.fmean(losses), 4), model.manifest.scores)
                self._history.add(checkpoint)
                on_checkpoint(checkpoint)
                losses.clear()


def is_resumed(recipe: Recipe, out: Path) -> bool:
    """Whether that recipe left a checkpoint there. Any other model there is refused."""
    if not (out / CHECKPOINT).exists():
        _require_no_model(out)
        return False
    if load_recipe(out / RECIPE) != recipe:
        raise ModelInputError(f"{out} was trained with another recipe. Choose another --out.")
    return True


def export_folder(folder: Path, data: Sequence[Path], out: Path, int8: bool) -> Model:
    """Exports the weights and recipe in `folder` again. INT8 takes its ranges from the training data."""
    require_inside(out, *WRITTEN)
    _require_no_model(out)
    recipe = load_recipe(folder / RECIPE)
    folders = set_folders(recipe, data) if data or int8 else []
    course = open_course(recipe, folders, 0)
    _load_weights(course.network, folder)
    model = course.export(int8)
    if _has_val(folders):
        model = course.scored(model)
    else:  # scoring would choose a box model's thresholds, from nothing
        tuned = load_model(str(folder.absolute())).manifest.class_thresholds | model.manifest.class_thresholds
        model = replace(model, manifest=replace(model.manifest, class_thresholds=tuned))
    _save(course, model, folder / RECIPE, out)
    return model


def trained_network(folder: Path) -> torch.nn.Module:
    network = open_course(load_recipe(folder / RECIPE), [], 0).network
    _load_weights(network, folder)
    return network


def set_folders(recipe: Recipe, data: Sequence[Path]) -> list[Path]:
    return [data_folder(source.name, data) for source in recipe.sets]


def data_folder(name: str, data: Sequence[Path]) -> Path:
    places = [root / name for root in data] + [root for root in data if root.resolve().name == name]
    if not (found := [place for place in places if place.is_dir()]):
        raise ModelInputError(f"The recipe's {name!r} is in no --data folder. Add the one that holds it.")
    return found[0].resolve()


def resnet_path(name: str, data: Sequence[Path]) -> Path:
    if not (path := data_folder(name, data) / "model.safetensors").is_file():
        raise ModelInputError(f"{path}: No such file. {_GIVE_RESNET}")
    return path


def _has_val(folders: Sequence[Path]) -> bool:
    return any(has_split(folder, "val") for folder in folders)


def _require_no_model(out: Path) -> None:
    if (out / "model.onnx").exists():
        raise ModelInputError(f"{out} already holds a model. Choose another --out.")


def _save(course: Course, model: Model, recipe_path: Path, out: Path) -> None:
    model.save(out)
    weights = {name: each.cpu().contiguous() for name, each in course.network.state_dict().items()}
    (out / WEIGHTS).write_bytes(save(weights))
    if not (out / RECIPE).exists() or not recipe_path.samefile(out / RECIPE):
        shutil.copyfile(recipe_path, out / RECIPE)


def _load_weights(network: torch.nn.Module, folder: Path) -> None:
    weights = _read_weights(folder / WEIGHTS, "Give a trained model.")
    try:
        network.load_state_dict(network.additions() | weights if isinstance(network, Tutor) else weights)
    except RuntimeError as error:
        raise ModelInputError(
            f"{folder / WEIGHTS} doesn't fit the recipe. Copy [network] from {folder / RECIPE}."
        ) from error


def _load_resnet(network: Tutor, path: Path) -> None:
    try:
        network.load_resnet(_read_weights(path, _GIVE_RESNET))
    except (KeyError, RuntimeError) as error:
        raise ModelInputError(f"{path} is of another network. {_GIVE_RESNET}") from error


def _read_weights(path: Path, fix: str) -> dict[str, torch.Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise ModelInputError(f"{path}: missing or damaged. {fix}") from error
