"""What every recipe has. A recipe is the one TOML file that reproduces a model."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from models.datasets import examples, has_split
from models.datasets.example import Drawn, Example
from models.errors import ModelInputError
from models.images import list_images

Count = Annotated[int, msgspec.Meta(ge=1)]
Whole = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
FolderName = Annotated[str, msgspec.Meta(pattern=r"^[^/.][^/]*$")]  # within --data, and never a way out


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Source(Table, frozen=True):
    """A labelled set. It is drawn from in proportion to `weight`, and enlarged by a factor within `zoom`.

    `shrink` first averages that many pixels each way into one, which makes its cracks finer and fainter.
    A set that isn't `complete` has cracks with no label, so its background counts for less and isn't mined.
    An `unlabelled` set is only images, in a folder for each split or in its `images`.
    """

    name: FolderName
    weight: Positive = 1.0
    shrink: Annotated[int, msgspec.Meta(ge=1, le=8)] = 1
    complete: bool = True
    unlabelled: bool = False
    zoom: tuple[Positive, Positive] = (0.7, 1.4)

    def examples(self, folder: Path, split: str) -> list[Example]:
        """None, if the set has no such split and can do without."""
        if not self.unlabelled:
            return examples(folder, split) if split == "train" or has_split(folder, split) else []
        images = list_images(inner if (inner := folder / split / "images").is_dir() else folder / split)
        if split == "train" and not images:
            raise ModelInputError(f"{folder / split}: no images there. Check the data folder.")
        return [Drawn(image, image) for image in images]


class Recipe(Table, frozen=True, tag_field="task"):
    name: str
    sets: Annotated[tuple[Source, ...], msgspec.Meta(min_length=1)] = msgspec.field(name="set")
    steps: Count = 20000
    batch: Count = 16
    learning_rate: Positive = 0.005
    weight_decay: Share = 0.03
    checkpoint_steps: Count = 2000
    seed: Whole = 0
    pretraining: dict[str, Any] = {}  # what differs in a first course, from which this one starts

    @property
    def stage_ends(self) -> tuple[int, ...]:
        """The learning rate rises and falls once in each stage."""
        return (self.steps,)
