"""Moves a picture and its things into a window."""

import math
from collections.abc import Iterator

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.datasets.example import Thing
from models.images import Grey
from models.training.boxes.albums import Picture

Matrix = NDArray[np.float64]

_THINNEST_PX = 3
_SHORTEST_PX = 7


class Window(msgspec.Struct, frozen=True):
    left: int
    top: int
    width: int
    height: int


def slant(turn_deg: float, shear_deg: float) -> Matrix:
    cos, sin = math.cos(math.radians(turn_deg)), math.sin(math.radians(turn_deg))
    shear = math.tan(math.radians(shear_deg))
    return np.array([[cos, cos * shear - sin], [sin, sin * shear + cos]])


def paste(picture: Picture, linear: Matrix, centre: Matrix, window: Window, canvas: Grey) -> Iterator[Thing]:
    """Puts `centre` of the picture in the middle of the window, and yields what can be seen there."""
    size = window.width, window.height
    shift = (np.array(size) - 1) / 2 - linear @ centre
    canvas[window.top : window.top + window.height, window.left : window.left + window.width] = cv2.warpAffine(
        picture.image, np.column_stack([linear, shift]), size, borderMode=cv2.BORDER_REPLICATE
    )
    for thing in picture.things:
        if target := _seen(thing, linear, shift, window):
            yield target


def _seen(thing: Thing, linear: Matrix, shift: Matrix, window: Window) -> Thing | None:
    """The box comes from the thing's own pixels. That of a slanting crack shrinks both ways when it is cut."""
    height, width = thing.pixels.shape
    origin = linear @ (thing.left, thing.top) + shift
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ linear.T + origin
    low = np.maximum(corners.min(axis=0) - 1, 0).astype(int)
    size = np.minimum(corners.max(axis=0) + 2, (window.width, window.height)).astype(int) - low
    if size.min() < _THINNEST_PX:
        return None
    moved = cv2.warpAffine(
        thing.pixels, np.column_stack([linear, origin - low]), size.tolist(), flags=cv2.INTER_NEAREST
    )
    seen = Thing.within(thing.kind, np.asarray(moved, np.uint8))
    if seen is None or min(seen.pixels.shape) < _THINNEST_PX or max(seen.pixels.shape) < _SHORTEST_PX:
        return None
    return Thing(seen.kind, seen.left + int(low[0]) + window.left, seen.top + int(low[1]) + window.top, seen.pixels)
