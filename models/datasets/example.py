"""One labelled image, whatever the format of its labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from models.datasets.names import Kind
from models.datasets.shapes import Rectangle, Shape
from models.errors import ModelInputError
from models.images import Grey, decode, read_grey, read_stored, to_grey


@dataclass(frozen=True)
class Thing:
    """One labelled object. `pixels` are 1 on it, and just cover its box."""

    kind: Kind
    left: int
    top: int
    pixels: Grey

    @property
    def box_px(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.pixels.shape[1], self.top + self.pixels.shape[0]

    @staticmethod
    def within(kind: Kind, mask: Grey) -> Thing | None:
        left, top, width, height = cv2.boundingRect(mask)
        return Thing(kind, left, top, mask[top : top + height, left : left + width].copy()) if width else None


@dataclass(frozen=True)
class Example(ABC):
    """`image` and `labels` are the same file where a LabelMe file holds the only copy of its image."""

    image: Path
    labels: Path

    @abstractmethod
    def read(self) -> tuple[Grey, NDArray[np.bool_]]:
        """The image, and its crack pixels."""

    @abstractmethod
    def read_things(self) -> tuple[Grey, list[Thing]]:
        """The image, and its objects of every class."""

    def _image_as_labelled(self, shape: tuple[int, ...] | None) -> Grey:
        """Some tools show a photograph upright, and some as it is stored. The labels' shape tells which."""
        image = read_grey(self.image)
        if shape == image.shape[::-1] != image.shape:
            image = to_grey(read_stored(self.image, upright=False), self.image)
        if shape and shape != image.shape:
            raise ModelInputError(
                f"{self.labels}: drawn on {shape[1]} × {shape[0]} pixels, but {self.image.name} has "
                f"{image.shape[1]} × {image.shape[0]}. Use the image that was labelled, or label it again."
            )
        return image


@dataclass(frozen=True)
class Label:
    kind: Kind
    shape: Shape


@dataclass(frozen=True)
class Drawn(Example):
    """`shape` is the height and width that the label file states, and `embedded` the image that it holds."""

    drawing: Sequence[Label] = ()
    shape: tuple[int, int] | None = None
    embedded: bytes | None = field(default=None, repr=False)

    def read(self) -> tuple[Grey, NDArray[np.bool_]]:
        cracks = [label.shape for label in self.drawing if label.kind == "crack"]
        if any(isinstance(shape, Rectangle) for shape in cracks):
            raise ModelInputError(
                f"{self.labels}: a crack has only a box, and this task needs its pixels. "
                'Trace the cracks as lines or polygons, or use a recipe with task = "boxes".'
            )
        image = self._image()
        return image, _mask(image, cracks).view(np.bool_)

    def read_things(self) -> tuple[Grey, list[Thing]]:
        image = self._image()
        things = (Thing.within(label.kind, _mask(image, [label.shape])) for label in self.drawing)
        return image, [thing for thing in things if thing]

    def _image(self) -> Grey:
        return decode_as_stored(self.embedded, self.labels) if self.embedded else self._image_as_labelled(self.shape)


def decode_as_stored(encoded: bytes, file: Path) -> Grey:
    return to_grey(decode(encoded, file, upright=False), file)


def _mask(image: Grey, shapes: Iterable[Shape]) -> Grey:
    mask = np.zeros_like(image)
    for shape in shapes:
        shape.draw(mask)
    return mask
