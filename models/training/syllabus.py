"""The training jobs that one recipe calls for, in order: any pretraining, any tutor, and then the model itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from models.manifest import load_model
from models.reading import require_inside
from models.settings import read_settings
from models.training.courses import load_recipe
from models.training.cracks.recipe import CrackRecipe
from models.training.job import RECIPE, WRITTEN, TrainingJob, is_resumed, resnet_path, set_folders
from models.training.recipe import Recipe

_FIRST_TEACHER = "untutored"


def jobs(recipe_path: Path, data: Sequence[Path], out: Path, start: Path | None) -> Iterator[TrainingJob]:
    """Run each before asking for the next. With weights to `start` from there is no pretraining."""
    require_inside(out, *WRITTEN)
    recipe, is_begun = load_recipe(recipe_path), (out / "model.onnx").exists()
    _check(recipe, out, data)
    tutor = out / "tutor" if isinstance(recipe, CrackRecipe) and recipe.tutor else None
    tutor_recipe = _part(recipe_path, tutor, data) if tutor and not is_begun else None
    if recipe.pretraining and not (start or is_begun):
        yield from jobs(_part(recipe_path, start := out / "pretraining", data), data, start, None)
    if tutor and tutor_recipe:
        yield TrainingJob(tutor_recipe, data, tutor, start)
        if start:
            load_model(str(start.absolute())).save(tutor / _FIRST_TEACHER)
    teachers = [load_model(str(each)) for each in (tutor, *tutor.glob(_FIRST_TEACHER))] if tutor else []
    yield TrainingJob(recipe_path, data, out, start, teachers)


def _part(recipe_path: Path, folder: Path, data: Sequence[Path]) -> Path:
    """Writes there the recipe that is changed by the table with the folder's name."""
    table, path = read_settings(recipe_path, dict), folder / RECIPE
    kept = {key: value for key, value in table.items() if key not in ("pretraining", "tutor")}
    folder.mkdir(parents=True, exist_ok=True)
    (draft := folder / f".{RECIPE}").write_bytes(msgspec.toml.encode(kept | table[folder.name]))
    _check(load_recipe(draft), folder, data)
    return draft.replace(path)


def _check(recipe: Recipe, out: Path, data: Sequence[Path]) -> None:
    """Now, and not after hours of pretraining."""
    is_resumed(recipe, out)
    set_folders(recipe, data)
    if isinstance(recipe, CrackRecipe) and recipe.resnet:
        resnet_path(recipe.resnet, data)
