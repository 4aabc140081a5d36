"""Thinning and path following whose cost depends on the crack pixels, not on the image's size.

Pixels are flat indices into an image with a blank border one pixel wide.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

# Bit k of a pixel's neighbour code says that this neighbour is set: clockwise from north.
_STEPS = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))
_BITS = (1 << np.arange(8)).astype(np.uint8)
_EAST, _SOUTH_EAST, _SOUTH, _SOUTH_WEST, _WEST = (1 << bit for bit in range(2, 7))


def _removable() -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """By neighbour code, for each of the two passes of Guo and Hall's thinning (CACM 32(3), 1989)."""
    n, ne, e, se, s, sw, w, nw = ((np.arange(256) >> bit & 1).astype(bool) for bit in range(8))
    crossings = np.sum([~n & (ne | e), ~e & (se | s), ~s & (sw | w), ~w & (nw | n)], axis=0)
    pairs = np.minimum(
        np.sum([nw | n, ne | e, se | s, sw | w], axis=0), np.sum([n | ne, e | se, s | sw, w | nw], axis=0)
    )
    simple = (crossings == 1) & (pairs >= 2) & (pairs <= 3)
    return simple & ~((s | sw | ~nw) & w), simple & ~((n | ne | ~se) & e)


_PASSES = _removable()


class Skeleton:
    """The centreline of a set of pixels, one pixel wide."""

    def __init__(self, ys: Indices, xs: Indices, shape: tuple[int, ...]) -> None:
        self._stride = shape[1] + 2
        pixels = (ys + 1) * self._stride + xs + 1
        offsets = np.dot(_STEPS, (self._stride, 1))
        # Only the pages that are touched are ever allocated.
        codes = np.zeros((shape[0] + 2) * self._stride, np.uint8)
        for offset, bit in zip(offsets, _BITS, strict=True):
            np.add.at(codes, pixels - offset, bit)
        before = -1
        while len(pixels) != before:
            before = len(pixels)
            for removable in _PASSES:
                # `take`, `compress` and `at` are each several times as quick as indexing.
                going = removable.take(codes.take(pixels))
                if len(gone := pixels.compress(going)):
                    pixels = pixels.compress(~going)
                    np.subtract.at(codes, (gone - offsets[:, None]).ravel(), _BITS.repeat(len(gone)))
        self._pixels = np.sort(pixels)
        self._codes = codes[self._pixels]
        self.ys, self.xs = self._pixels // self._stride - 1, self._pixels % self._stride - 1

    def paths(self) -> Iterator[list[int]]:
        """Each stretch between ends and forks, and each plain loop, as positions in `ys` and `xs`."""
        first, second = self._links()
        sources, targets = np.concatenate([first, second]), np.concatenate([second, first])
        degree = np.bincount(sources, minlength=len(self._pixels))
        # From a pixel with two neighbours, the way on is their sum less the one that we came from.
        sums = np.bincount(sources, targets, len(self._pixels)).astype(np.intp).tolist()
        open_ = (degree == 2).tolist()
        plain = open_.copy()

        def follow(previous: int, here: int) -> list[int]:
            path = [previous, here]
            while open_[here]:
                open_[here] = False
                previous, here = here, sums[here] - previous
                path.append(here)
            return path

        leaving = degree[sources] != 2
        for source, target in zip(sources[leaving].tolist(), targets[leaving].tolist(), strict=True):
            if open_[target] or (not plain[target] and source < target):
                yield follow(source, target)
        looping = np.array(open_, bool)[first]
        for source, target in zip(first[looping].tolist(), second[looping].tolist(), strict=True):
            if open_[source]:
                open_[source] = False
                yield follow(source, target)

    def _links(self) -> tuple[Indices, Indices]:
        """Each pair of neighbours once, less diagonals that cut a corner which is itself set."""
        first, second = [], []
        for offset, needed, corners in (
            (1, _EAST, 0),
            (self._stride, _SOUTH, 0),
            (self._stride + 1, _SOUTH_EAST, _EAST | _SOUTH),
            (self._stride - 1, _SOUTH_WEST, _WEST | _SOUTH),
        ):
            linked = np.flatnonzero(self._codes & (needed | corners) == needed)
            first.append(linked)
            second.append(np.searchsorted(self._pixels, self._pixels[linked] + offset))
        return np.concatenate(first), np.concatenate(second)


def skeletonise(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    ys, xs = np.nonzero(mask)
    skeleton = Skeleton(ys, xs, mask.shape)
    thin = np.zeros_like(mask)
    thin[skeleton.ys, skeleton.xs] = True
    return thin
