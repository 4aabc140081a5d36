"""The tasks that can be trained: a recipe for each, and the course that carries it out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import torch

from models.manifest import Model
from models.settings import read_settings
from models.training.boxes.course import BoxCourse
from models.training.boxes.recipe import BoxRecipe
from models.training.cracks.course import CrackCourse
from models.training.cracks.recipe import CrackRecipe
from models.training.trainer import Trainer
from models.training.verdicts.course import VerdictCourse, VerdictRecipe

AnyRecipe = CrackRecipe | BoxRecipe | VerdictRecipe


class Course(Protocol):
    """A network, and all that is particular to teaching it. It reads no data until it needs some."""

    network: torch.nn.Module

    def loss(self, trainer: Trainer) -> torch.Tensor:
        """On a fresh batch."""

    def export(self, int8: bool) -> Model:
        """INT8 if that is asked for and the network allows it."""

    def scored(self, model: Model) -> Model:
        """With its scores on each `val` split in the manifest."""


def load_recipe(path: Path) -> AnyRecipe:
    recipe: AnyRecipe = read_settings(path, AnyRecipe)
    return recipe


def open_course(
    recipe: AnyRecipe, folders: Sequence[Path], seed: int, teachers: Sequence[torch.nn.Module] = ()
) -> Course:
    """`folders` are those of the recipe's sets. `seed` varies the batches, and not the first weights."""
    torch.manual_seed(recipe.seed)
    if isinstance(recipe, BoxRecipe):
        return BoxCourse(recipe, folders, seed)
    if isinstance(recipe, VerdictRecipe):
        return VerdictCourse(recipe, folders, seed)
    return CrackCourse(recipe, folders, seed, teachers)
