"""The training jobs that one recipe calls for, in order: any pretraining, any tutor, and then the model itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from models.errors import ModelInputError
from models.manifest import load_model
from models.reading import require_inside
from models.settings import read_settings
from models.training.courses import AnyRecipe, load_recipe
from models.training.cracks.recipe import CrackRecipe
from models.training.job import CHECKPOINT, RECIPE, WRITTEN, TrainingJob, data_folder

_FIRST_TEACHER = "untutored"


def jobs(recipe_path: Path, data: Sequence[Path], out: Path, start: Path | None) -> Iterator[TrainingJob]:
    """Run each before asking for the next. With weights to `start` from there is no pretraining."""
    require_inside(out, *WRITTEN)
    recipe, is_begun = load_recipe(recipe_path), (out / "model.onnx").exists()
    tutor = out / "tutor" if isinstance(recipe, CrackRecipe) and recipe.tutor else None
    if tutor and not is_begun:
        _require_resnet(tutor_recipe := _part(recipe_path, tutor), data)
    if recipe.pretraining and not (start or is_begun):
        yield from jobs(_part(recipe_path, start := out / "pretraining"), data, start, None)
    if tutor and not is_begun:
        yield TrainingJob(tutor_recipe, data, tutor, start)
        if start:
            load_model(str(start)).save(tutor / _FIRST_TEACHER)
    teachers = [load_model(str(each)) for each in (tutor, *tutor.glob(_FIRST_TEACHER))] if tutor else []
    yield TrainingJob(recipe_path, data, out, start, teachers)


def _part(recipe_path: Path, folder: Path) -> Path:
    """Writes there the recipe that is changed by the table with the folder's name."""
    table, path = read_settings(recipe_path, dict), folder / RECIPE
    kept = {key: value for key, value in table.items() if key not in ("pretraining", "tutor")}
    text = msgspec.toml.encode(kept | table[folder.name])
    if not (folder / CHECKPOINT).exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
    elif load_recipe(path) != msgspec.toml.decode(text, type=AnyRecipe):
        raise ModelInputError(f"{folder} was trained with another recipe. Choose another --out.")
    return path


def _require_resnet(tutor_recipe: Path, data: Sequence[Path]) -> None:
    """Now, and not after hours of pretraining."""
    if not (isinstance(recipe := load_recipe(tutor_recipe), CrackRecipe) and recipe.resnet):
        raise ModelInputError("The recipe's [tutor] needs resnet, the name of a folder with a ResNet-18's weights.")
    data_folder(recipe.resnet, data)
