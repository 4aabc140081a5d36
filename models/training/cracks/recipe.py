"""Recipes with `task = "cracks"`."""

from typing import Any, Literal

import msgspec

from models.manifest import Decision, Tiling
from models.networks import linenet, tutor, unet
from models.training.recipe import Count, FolderName, Recipe, Share, Table, Whole


class LineNetShape(Table, frozen=True, tag_field="kind", tag="linenet"):
    widths: tuple[Count, ...] = (16, 32, 64, 96)
    down: tuple[Whole, ...] = (0, 1, 1, 2)
    up: tuple[Whole, ...] = (1, 1, 0)

    def __post_init__(self) -> None:
        if not len(self.widths) == len(self.down) == len(self.up) + 1:
            raise ValueError("down needs as many numbers as widths, and up needs one fewer")

    @property
    def cell(self) -> int:
        return linenet.CELL

    def tiling(self, crop_px: int) -> Tiling:
        stride = linenet.CELL << len(self.widths) - 1
        return Tiling(multiple=stride, margin_px=6 * stride)

    def build(self) -> linenet.LineNet:
        return linenet.LineNet(self.widths, self.down, self.up)


class UNetShape(Table, frozen=True, tag_field="kind", tag="unet"):
    width: Count = 64
    cell: Literal[1, 2, 4] = 1

    def tiling(self, crop_px: int) -> Tiling:
        stride = self.cell << unet.LEVELS - 1
        return Tiling(multiple=stride, max_px=crop_px // stride * stride, margin_px=stride, fixed=True)

    def build(self) -> unet.UNet:
        return unet.UNet(self.width, self.cell, dta=isinstance(self, DtaUnetShape))


class DtaUnetShape(UNetShape, frozen=True, tag="dta-unet"):
    pass


class ResNet(Table, frozen=True):
    """`weights` is a folder in the data."""

    weights: FolderName
    layers: tutor.Layers = 18


class CropRecipe(Recipe, frozen=True):
    """Labels are redrawn at least `thinnest_px` wide.

    `graft_share` of the crops also get the cracks of another crop, often faded.
    """

    crop_px: Count = 256
    thinnest_px: Count = 5
    graft_share: Share = 0.2

    def __post_init__(self) -> None:
        if any(source.unlabelled for source in self.sets) and not self.is_taught:
            raise ValueError("an unlabelled set needs a tutor or self_taught")

    @property
    def is_taught(self) -> bool:
        return False


class CrackRecipe(CropRecipe, frozen=True, tag="cracks"):
    """`hard_share` of the crops return to where the network has wrongly seen a crack.

    Those places are collected as training goes. With `stage_one_steps`, that many steps see only cracks,
    and the places are mined once, after them.

    With `resnet`, the LineNet is a Tutor. Each of `tutors` is what differs in the course of one, which starts from
    the same weights and then teaches this network. If it is `self_taught`, those weights teach it too.
    """

    network: LineNetShape | UNetShape | DtaUnetShape = LineNetShape()
    hard_share: Share = 0.25
    stage_one_steps: Whole = 0
    decision: Decision = Decision()
    resnet: ResNet | None = None
    tutors: tuple[dict[str, Any], ...] = msgspec.field(default=(), name="tutor")
    self_taught: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crop_px % (multiple := self.network.tiling(self.crop_px).multiple):
            raise ValueError(f"crop_px must be a multiple of {multiple}")
        if self.stage_one_steps >= self.steps:
            raise ValueError("steps counts both stages, so it must exceed stage_one_steps")
        if (self.resnet or self.is_taught) and not isinstance(self.network, LineNetShape):
            raise ValueError("resnet, tutor and self_taught are only for a linenet")
        if not all("resnet" in each for each in self.tutors):
            raise ValueError("each tutor needs resnet, which names a folder with a ResNet's weights")

    @property
    def is_taught(self) -> bool:
        return bool(self.tutors) or self.self_taught

    def build(self) -> linenet.LineNet | unet.UNet:
        if self.resnet and isinstance(shape := self.network, LineNetShape):
            return tutor.Tutor(shape.widths, shape.down, shape.up, self.resnet.layers)
        return self.network.build()

    @property
    def stage_ends(self) -> tuple[int, ...]:
        return (self.stage_one_steps, self.steps) if self.stage_one_steps else (self.steps,)
