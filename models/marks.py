"""What a crack network says of an image: logits for every pixel, and the few pixels that may be crack."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.skeleton import Indices


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


class Marks:
    """The pixels above a threshold, in reading order. Those in the padding beyond `shape` are dropped."""

    def __init__(self, ys: Indices, xs: Indices, logits: NDArray[Any], shape: tuple[int, ...]) -> None:
        inside = np.flatnonzero((ys < shape[0]) & (xs < shape[1]))
        places = ys * shape[1] + xs
        order = inside[np.argsort(places[inside])]
        self.shape = shape
        self._places, self.ys, self.xs, self.logits = (each.take(order) for each in (places, ys, xs, logits))

    def logits_at(self, ys: Indices, xs: Indices) -> NDArray[Any]:
        """Of pixels that are marked."""
        return self.logits[np.searchsorted(self._places, ys * self.shape[1] + xs)]


class Logits:
    """A network's output for one image, as (rows, columns, cell²): each cell covers cell × cell pixels."""

    def __init__(self, cells: NDArray[Any], step: float, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._cells = cells
        self._step = step
        self._cell = math.isqrt(cells.shape[2])

    def marks(self, probability: float) -> Marks:
        """The pixels more likely than that to be crack."""
        ys, xs, logits = cells_above(self._cells, self._step, probability)
        return Marks(ys, xs, logits, self.shape)

    def pixels(self) -> NDArray[np.float32]:
        """The logit of each pixel, in the image's shape."""
        rows, columns, cell = *self._cells.shape[:2], self._cell
        image = self._cells.reshape(rows, columns, cell, cell).swapaxes(1, 2).reshape(rows * cell, -1)
        logits: NDArray[np.float32] = np.multiply(image[: self.shape[0], : self.shape[1]], self._step, dtype=np.float32)
        return logits


def cells_above(cells: NDArray[Any], step: float, probability: float) -> tuple[Indices, Indices, NDArray[np.float32]]:
    """The y, x and logit of each pixel above that probability."""
    level, cell = logit(probability) / step, math.isqrt(cells.shape[2])
    # An integer threshold keeps the comparison in 8 bits.
    found = np.flatnonzero(cells > (math.floor(level) if cells.dtype.kind == "i" else level))
    # Dividing by one number is vectorised, where np.unravel_index and % are not.
    line = found // cell
    place = line // cell
    row = place // cells.shape[1]
    ys, xs = (row - place) * cell + line, (place - row * cells.shape[1] - line) * cell + found
    return ys, xs, np.multiply(cells.take(found), step, dtype=np.float32)
