"""Mask folders: `masks/` marks cracks, and `classes/` numbers cracks, seepage and spalling."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from models.datasets.example import Example, Thing
from models.datasets.files import Files
from models.datasets.names import Kind
from models.errors import ModelInputError
from models.images import Grey, read_grey

NUMBERED: tuple[Kind, ...] = ("crack", "seepage", "spalling")
# Masks are speckled, and broken by whatever passes in front. Both are shares of the image's longer side.
_GAP = 0.025
_SMALLEST = 0.03
_MOST_CRACK = 0.9  # of a mask; one with more is drawn dark on white
_MOST_CLASSES = 12
_NUMBER_THEM = "Save it as a grey PNG with 1 for crack, 2 seepage and 3 spalling."


@dataclass(frozen=True)
class Masked(Example):
    classes: Path | None = None

    def read(self) -> tuple[Grey, NDArray[np.bool_]]:
        numbers = self._numbers(self.labels)
        return self._image_as_labelled(numbers.shape), numbers == 1

    def read_things(self) -> tuple[Grey, list[Thing]]:
        numbers = self._numbers(self.classes or self.labels)
        things = [thing for number, kind in enumerate(NUMBERED, 1) for thing in _things(kind, numbers == number)]
        return self._image_as_labelled(numbers.shape), things

    def _numbers(self, path: Path) -> Grey:
        mask = read_grey(path)
        if path != self.classes:
            levels = np.flatnonzero(cv2.calcHist([mask], [0], None, [255], [1, 256])) + 1
            # A soft edge has more levels than that, and no colour is that dark.
            if len(levels) in (2, 3) or 1 < mask.max() <= _MOST_CLASSES:
                raise ModelInputError(
                    f"{path}: seems to mark other classes than crack. Put it in classes/. {_NUMBER_THEM}"
                )
            # Labelling tools write a crack as 1, as 255 or in a colour.
            if (cracks := mask > mask.max() // 2).mean() > _MOST_CRACK:
                raise ModelInputError(f"{path}: is nearly all light, which marks crack. Draw cracks light on black.")
            return np.asarray(cracks, np.uint8)
        if mask.max() > len(NUMBERED):
            raise ModelInputError(f"{path}: has the value {mask.max()}. {_NUMBER_THEM}")
        return mask


def read_masks(files: Files) -> Iterator[Example]:
    classes = {files.image_for(path): path for path in files.class_masks}
    masks = classes | {files.image_for(path): path for path in files.crack_masks}
    for image in files.images_beside(masks):
        if image not in masks:
            raise ModelInputError(f"{image}: no mask of that name. Add one, all black if the image has no crack.")
        yield Masked(image, masks[image], classes.get(image))


def _things(kind: Kind, mask: NDArray[np.bool_]) -> Iterator[Thing]:
    """Pieces with only a small gap between them are one thing, and specks are none."""
    if not mask.any():
        return
    pixels, side = mask.view(np.uint8), max(mask.shape)
    pen = np.ones((round(_GAP * side) | 1,) * 2, np.uint8)
    count, groups = cv2.connectedComponents(cv2.dilate(pixels, pen))
    for group in range(1, count):
        thing = Thing.within(kind, pixels & (groups == group))
        if thing and max(thing.pixels.shape) >= _SMALLEST * side:
            yield thing
