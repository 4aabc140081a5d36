from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest
import torch

from models.datasets import Example, examples
from models.errors import ModelInputError
from models.manifest import SHIPPED, load_model
from models.training.boxes import folds
from models.training.boxes.albums import Album, load_album
from models.training.boxes.course import BoxCourse, cpu_finder
from models.training.boxes.recipe import BoxRecipe, BoxSource
from models.training.courses import load_recipe
from models.training.job import TrainingJob

RECIPE = """
task = "boxes"
name = "blots"
steps = 50
learning_rate = 0.002
batch = 6
max_px = 64
least_cells = 3
cover_weight = 1
crops_px = [[64, 64]]
augmentation = { mosaic = 0.2, mixup = 0.1, plain_share = 0.3 }
set = [{ name = "blots", absent = ["spalling"] }]
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Two crops of each of ten photographs of a dark patch, and a recipe."""
    folder, random = tmp_path_factory.mktemp("data") / "blots", np.random.default_rng(0)
    folder.mkdir()
    (folder / "classes.txt").write_text("seepage")
    (folder.parent / "recipe.toml").write_text(RECIPE)
    for number in range(20):
        image, (left, top) = random.integers(140, 160, (128, 128), np.uint8), random.integers(8, 70, 2)
        image[top : top + 48, left : left + 48] //= 3
        name = folder / f"photo{number // 2}_{number % 2}"
        cv2.imwrite(f"{name}.png", image)
        name.with_suffix(".txt").write_text(f"0 {(left + 24) / 128} {(top + 24) / 128} 0.375 0.375")
    return folder


def short_recipe(data: Path) -> BoxRecipe:
    recipe = load_recipe(data.parent / "recipe.toml")
    assert isinstance(recipe, BoxRecipe)
    return msgspec.structs.replace(recipe, steps=1)


def test_fine_tuning_the_shipped_weights_finds_a_new_kind_of_patch_in_unseen_photographs(
    data: Path, tmp_path: Path
) -> None:
    TrainingJob(data.parent / "recipe.toml", [data], tmp_path, SHIPPED / "yolox-context").run(lambda checkpoint: None)
    model = load_model(str(tmp_path))
    assert model.manifest.scores["blots/val"]["seepage_ap50"] > 0.9
    image, [thing] = examples(data, "val")[0].read_things()
    [box] = cpu_finder(model).boxes(image)
    assert box.kind == "seepage"
    assert box.box_px == pytest.approx(thing.box_px, abs=10)


def test_a_set_vouches_for_its_own_classes_and_those_declared_absent(data: Path) -> None:
    chosen = examples(data, "val")
    album = load_album(BoxSource("blots", absent=("spalling",), skip=(chosen[0].image.stem,)), chosen, 64)
    assert album.labelled == {"seepage", "spalling"}
    assert [picture.image.shape for picture in album.pictures] == [(64, 64)] * 3
    assert album.pictures[0].things[0].pixels.shape == (24, 24)


def test_each_photograph_is_held_out_whole_and_once(data: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    loaded: list[set[str]] = []

    def noting(source: BoxSource, chosen: list[Example], max_px: int | None) -> Album:
        loaded.append({each.image.stem.split("_")[0] for each in chosen})
        return load_album(source, chosen, max_px)

    monkeypatch.setattr(folds, "load_album", noting)
    scores = folds.cross_validate(short_recipe(data), [data], count=2)
    assert {name: list(row) for name, row in scores.items()} == {
        name: ["seepage_ap50"] for name in ("fold 1", "fold 2", "mean", "deviation")
    }
    first_kept, first_held, second_kept, second_held = loaded
    assert (len(first_held), len(second_held), first_held & second_held) == (5, 5, set())
    assert (first_kept, second_kept) == (second_held, first_held)


def test_more_folds_than_photographs_are_refused(data: Path) -> None:
    with pytest.raises(ModelInputError, match="has 10 source photos"):
        folds.cross_validate(short_recipe(data), [data], count=11)


def test_the_full_size_recipe_builds_yolox_x_with_context() -> None:
    recipe = load_recipe(SHIPPED.parent / "recipes" / "yolox-x.toml")
    assert isinstance(recipe, BoxRecipe)
    with torch.device("meta"):
        assert sum(each.numel() for each in BoxCourse(recipe, [], 0).network.parameters()) > 99.1e6


def test_an_unlabelled_set_is_its_images_alone(tmp_path: Path) -> None:
    source = BoxSource("bare", absent=("seepage",), unlabelled=True)
    with pytest.raises(ModelInputError, match="train: no images there"):
        source.examples(tmp_path, "train")
    (tmp_path / "train").mkdir()
    cv2.imwrite(str(tmp_path / "train" / "a.png"), np.zeros((8, 8), np.uint8))
    album = load_album(source, source.examples(tmp_path, "train"), 64)
    assert [len(picture.things) for picture in album.pictures] == [0]
    assert album.labelled == {"seepage"}
    assert source.examples(tmp_path, "val") == []
