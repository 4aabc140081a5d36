"""The training jobs that one recipe calls for, in order: any pretraining, any tutors, and then the model itself."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from models.errors import ModelInputError
from models.reading import require_inside
from models.settings import read_settings
from models.training.courses import load_recipe
from models.training.cracks.recipe import CrackRecipe
from models.training.job import (
    RECIPE,
    WEIGHTS,
    WRITTEN,
    TrainingJob,
    is_resumed,
    resnet_path,
    set_folders,
    trained_network,
)
from models.training.recipe import Recipe

_NOT_INHERITED = ("pretraining", "tutor", "self_taught")


def jobs(recipe_path: Path, data: Sequence[Path], out: Path, start: Path | None) -> Iterator[TrainingJob]:
    """Run each before asking for the next. With weights to `start` from there is no pretraining."""
    require_inside(out, *WRITTEN)
    recipe, is_begun = load_recipe(recipe_path), (out / "model.onnx").exists()
    _check(recipe, out, data)
    changes = recipe.tutors if isinstance(recipe, CrackRecipe) else ()
    tutors = {out / f"tutor-{number}": each for number, each in enumerate(changes, 1)}
    tutor_recipes = [] if is_begun else [_part(recipe_path, each, folder, data) for folder, each in tutors.items()]
    if recipe.pretraining and not (start or is_begun):
        start = out / "pretraining"
        yield from jobs(_part(recipe_path, recipe.pretraining, start, data), data, start, None)
    for path in tutor_recipes:
        yield TrainingJob(path, data, path.parent, start)
    teachers = list(tutors)
    if isinstance(recipe, CrackRecipe) and recipe.self_taught:
        teachers.append(out / "start")
        if not is_begun:
            _keep_start(recipe_path, start, out / "start")
    yield TrainingJob(recipe_path, data, out, start, teachers)


def _keep_start(recipe_path: Path, start: Path | None, folder: Path) -> None:
    """So that a resumed course has the same teacher."""
    if start is None:
        raise ModelInputError(f"{recipe_path}: self_taught needs weights to start from. Give --from, or pretraining.")
    trained_network(start)
    folder.mkdir(parents=True, exist_ok=True)
    for name in (RECIPE, WEIGHTS):
        shutil.copyfile(start / name, folder / name)


def _part(recipe_path: Path, changes: dict[str, Any], folder: Path, data: Sequence[Path]) -> Path:
    """Writes the changed recipe there."""
    kept = {key: each for key, each in read_settings(recipe_path, dict).items() if key not in _NOT_INHERITED}
    if kept["task"] == "cracks":  # only a teacher can say what is in those
        kept["set"] = [source for source in kept["set"] if not source.get("unlabelled")]
    folder.mkdir(parents=True, exist_ok=True)
    (draft := folder / f".{RECIPE}").write_bytes(msgspec.toml.encode(kept | changes))
    _check(load_recipe(draft), folder, data)
    return draft.replace(folder / RECIPE)


def _check(recipe: Recipe, out: Path, data: Sequence[Path]) -> None:
    """Now, and not after hours of pretraining."""
    is_resumed(recipe, out)
    set_folders(recipe, data)
    if isinstance(recipe, CrackRecipe) and recipe.resnet:
        resnet_path(recipe.resnet.weights, data)
