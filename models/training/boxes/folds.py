"""K-fold validation, split by source photo."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from models.datasets.sources import folds, source_photos
from models.errors import ModelInputError
from models.manifest import Scores
from models.training.boxes.albums import load_album
from models.training.boxes.course import BoxCourse, cpu_finder, training_albums
from models.training.boxes.recipe import BoxRecipe
from models.training.boxes.scores import ap50_by_class, try_out
from models.training.trainer import Trainer


def cross_validate(
    recipe: BoxRecipe, folders: Sequence[Path], count: int = 5, on_step: Callable[[], None] = lambda: None
) -> Scores:
    """AP50 for each class, in rows named `fold 1` to `fold <count>`, `mean` and `deviation`.

    The folds are cut from `train` and `val` of the recipe's first set. The other sets only train.
    """
    source, folder = recipe.sets[0], folders[0]
    pool = source.examples(folder, "train") + source.examples(folder, "val")
    photos = source_photos(folder, pool)
    if not 2 <= count <= len(set(photos)):
        raise ModelInputError(f"{folder}: has {len(set(photos))} source photos. Ask for 2 folds or more, up to that.")
    dealt = list(zip(pool, folds(photos, count), strict=True))
    others = training_albums(recipe.sets[1:], folders[1:], recipe.max_px)
    rows: Scores = {}
    for fold in range(count):
        kept = load_album(source, [each for each, number in dealt if number != fold], recipe.max_px)
        held_out = load_album(source, [each for each, number in dealt if number == fold], None)
        torch.manual_seed(recipe.seed + fold)
        course = BoxCourse(recipe, folders, fold, [kept, *others])
        trainer = Trainer(course.network, recipe)
        while trainer.step < recipe.steps:
            trainer.learn(course.loss(trainer))
            on_step()
        rows[f"fold {fold + 1}"] = ap50_by_class(try_out(cpu_finder(course.export(int8=False)), held_out))
    # A fold with no thing of a class has no score for it.
    columns = {name: [each[name] for each in rows.values() if name in each] for row in rows.values() for name in row}
    return rows | {
        "mean": {name: round(statistics.fmean(values), 3) for name, values in columns.items()},
        "deviation": {name: round(statistics.stdev(values), 3) for name, values in columns.items() if values[1:]},
    }
