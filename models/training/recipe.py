"""A recipe: the one TOML file that reproduces a model."""

from pathlib import Path
from typing import Annotated

import msgspec

from models.errors import ModelInputError
from models.manifest import Decision

Count = Annotated[int, msgspec.Meta(ge=1)]
Blocks = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Shape(Table, frozen=True):
    widths: tuple[Count, ...] = (16, 32, 64, 96)
    down: tuple[Blocks, ...] = (0, 1, 1, 2)
    up: tuple[Blocks, ...] = (1, 1, 0)

    def __post_init__(self) -> None:
        if not len(self.widths) == len(self.down) == len(self.up) + 1:
            raise ValueError("down needs as many numbers as widths, and up needs one fewer")

    @property
    def stride_px(self) -> int:
        return 2 << len(self.widths)


class Source(Table, frozen=True):
    """A labelled set. Crops are drawn from it in proportion to `weight`, enlarged by a factor within `zoom`."""

    name: str
    weight: Positive = 1.0
    zoom: tuple[Positive, Positive] = (0.7, 1.4)


class Recipe(Table, frozen=True):
    name: str
    sets: Annotated[tuple[Source, ...], msgspec.Meta(min_length=1)] = msgspec.field(name="set")
    steps: Count = 20000
    batch: Count = 16
    crop_px: Count = 256
    learning_rate: Positive = 0.004
    weight_decay: Annotated[float, msgspec.Meta(ge=0)] = 0.03
    hard_share: Share = 0.25
    checkpoint_steps: Count = 2000
    seed: Blocks = 0
    network: Shape = Shape()
    decision: Decision = Decision()

    def __post_init__(self) -> None:
        if self.crop_px % self.network.stride_px:
            raise ValueError(f"crop_px must be a multiple of {self.network.stride_px}")


def load_recipe(path: Path) -> Recipe:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Recipe)
    except OSError as error:
        raise ModelInputError(f"{path}: {error.strerror}. Check the path.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ModelInputError(f"{path}: {error}. Correct the recipe.") from error
