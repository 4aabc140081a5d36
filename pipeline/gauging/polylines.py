"""Many polylines in one array, so that a whole frame's cracks are walked along at once."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points

Spots = NDArray[np.complex128]  # points as x + iy
Values = NDArray[np.float64]
Indices = NDArray[np.intp]


def as_spots(points: Points) -> Spots:
    return np.ascontiguousarray(points, float).view(np.complex128)[..., 0]


def as_points(spots: Spots) -> Points:
    return np.ascontiguousarray(spots)[..., None].view(np.float64)


def enumerated(counts: Indices) -> tuple[Indices, Indices]:
    """Gives item i `counts[i]` parts. For each part, its item and its place there."""
    items = np.repeat(np.arange(len(counts)), counts)
    return items, np.arange(len(items)) - (np.cumsum(counts) - counts)[items]


class Polylines:
    def __init__(self, lines: Sequence[Sequence[tuple[float, float]]]) -> None:
        sizes = np.fromiter(map(len, lines), np.intp, len(lines))
        self.spots = np.fromiter(chain.from_iterable(chain.from_iterable(lines)), float).view(np.complex128)
        self.last = np.cumsum(sizes) - 1
        self.first = self.last - sizes + 1
        steps = np.ones(len(self.spots))
        steps[1:] = np.abs(self.spots[1:] - self.spots[:-1])
        steps[self.first] = 1  # any distance keeps one line's end apart from the next one's start
        self._distances = np.cumsum(steps)
        self._starts = self._distances[self.first]
        self.lengths: Values = self._distances[self.last] - self._starts

    def at(self, lines: Indices, distances: Values) -> Spots:
        """The points that far along those lines, or the lines' ends."""
        along = self._starts[lines] + np.minimum(np.maximum(distances, 0), self.lengths[lines])
        return np.asarray(np.interp(along, self._distances, self.spots) if along.size else along, complex)

    def middles(self, counts: Indices) -> tuple[Indices, Values]:
        """Cuts line i into `counts[i]` equal parts. For each part, its line and the distance to its middle."""
        lines, places = enumerated(counts)
        return lines, (places + 0.5) * (self.lengths / counts)[lines]

    def corners_between(self, line: int, start: float, end: float) -> slice:
        """Those of a line's own points that lie strictly between two distances along it."""
        first, stop = self._distances.searchsorted(self._starts[line] + (start + 1e-9, end - 1e-9)) - self.first[line]
        return slice(first, stop)
