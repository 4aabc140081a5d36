"""Recipes with `task = "boxes"`."""

from typing import Annotated

import msgspec

from models.datasets.names import CLASSES, Kind
from models.manifest import Probability, Tiling
from models.networks.yolox.context import Context
from models.networks.yolox.network import STRIDES, Yolox
from models.networks.yolox.sizes import SIZES, SizeName
from models.training.recipe import Count, Recipe, Share, Source, Table, Whole

Side = Annotated[int, msgspec.Meta(ge=2 * STRIDES[-1], le=4096, multiple_of=STRIDES[-1])]


class YoloxShape(Table, frozen=True):
    size: SizeName = "pico"
    context: Context = "context"

    def build(self) -> Yolox:
        return Yolox(SIZES[self.size], self.context, len(CLASSES))


class BoxSource(Source, frozen=True):
    """A set speaks only for the classes that it has labels of, and for those declared `absent` from it.

    `skip` has the stems of the images of which that isn't true. `zoom` applies after shrinking to `max_px`.
    A set is drawn from `from_step` on.
    """

    absent: tuple[Kind, ...] = ()
    skip: tuple[str, ...] = ()
    from_step: Whole = 0


class Augmentation(Table, frozen=True):
    """`mosaic`, `mixup` and `turned` are shares of the crops. The last `plain_share` of the steps has none."""

    mosaic: Share = 1.0
    mixup: Share = 0.5
    turned: Share = 1.0
    turn_deg: Annotated[float, msgspec.Meta(ge=0, le=45)] = 10.0
    shear_deg: Annotated[float, msgspec.Meta(ge=0, le=20)] = 2.0
    plain_share: Share = 0.05


class BoxRecipe(Recipe, frozen=True, tag="boxes"):
    """Images are shrunk to `max_px`. Each batch takes its height and width from `crops_px`.

    Two settings speed up short trainings, and their defaults are YOLOX's: SimOTA gives each thing
    `least_cells` or more, and `cover_weight` adds a class loss on every cell.

    A class gets the threshold that does best on `val` when a stray box costs `stray_cost` found things,
    unless `thresholds` gives it one.
    """

    sets: Annotated[tuple[BoxSource, ...], msgspec.Meta(min_length=1)] = msgspec.field(name="set")
    network: YoloxShape = YoloxShape()
    max_px: Side = 384
    crops_px: Annotated[tuple[tuple[Side, Side], ...], msgspec.Meta(min_length=1)] = ((192, 384), (384, 192))
    augmentation: Augmentation = Augmentation()
    least_cells: Count = 1
    cover_weight: Annotated[float, msgspec.Meta(ge=0)] = 0.0
    stray_cost: Annotated[float, msgspec.Meta(ge=0)] = 2.0
    thresholds: dict[Kind, Probability] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        if all(source.from_step for source in self.sets):
            raise ValueError("one set must have no from_step")

    @property
    def tiling(self) -> Tiling:
        return Tiling(multiple=STRIDES[-1], max_px=self.max_px, margin_px=0)

    def is_plain(self, step: int) -> bool:
        return step >= self.steps * (1 - self.augmentation.plain_share)
