"""Labelled images in memory, shrunk."""

from collections.abc import Iterable, Sequence

import cv2
import msgspec
import numpy as np

from models.boxes import shrink
from models.datasets.example import Example, Thing
from models.datasets.names import Kind
from models.images import Grey
from models.training.boxes.recipe import BoxSource


class Picture(msgspec.Struct, frozen=True):
    image: Grey
    things: Sequence[Thing]


class Album(msgspec.Struct, frozen=True):
    """A thing of a `labelled` class has a label wherever it appears. Other things may be there unmarked."""

    source: BoxSource
    pictures: Sequence[Picture]
    labelled: frozenset[Kind]


def load_album(source: BoxSource, chosen: Iterable[Example], max_px: int | None) -> Album:
    """Scoring leaves the images as they are, so that the finder shrinks them as it does in use."""
    pictures = [_load(each, max_px) for each in chosen if each.image.stem not in source.skip]
    present = {thing.kind for picture in pictures for thing in picture.things}
    return Album(source, pictures, frozenset(present.union(source.absent)))


def _load(example: Example, max_px: int | None) -> Picture:
    image, things = example.read_things()
    if max_px is None:
        return Picture(image, things)
    small = shrink(image, max_px)
    return Picture(small, [_scaled(thing, max(small.shape) / max(image.shape)) for thing in things])


def _scaled(thing: Thing, scale: float) -> Thing:
    left, top, right, bottom = (round(edge * scale) for edge in thing.box_px)
    size = max(right - left, 1), max(bottom - top, 1)
    covered = cv2.resize(thing.pixels * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    return Thing(thing.kind, left, top, (covered > 0).view(np.uint8))
