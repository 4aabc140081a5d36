"""From the network's logits to whole cracks."""

import math
from collections import Counter, defaultdict
from typing import Any

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.images import Grey
from models.manifest import Decision
from models.skeleton import Indices, Skeleton

_SPUR_PX = 10  # a shorter side branch is a bump in the mask's outline
_TOLERANCE_PX = 1.0  # straightens the pixel staircase, which would add up to 8% to a length


class Crack(msgspec.Struct, frozen=True):
    """One connected crack in one image. Each path is a polyline of (x, y) pixels; paths meet at forks."""

    paths: list[list[tuple[int, int]]]
    confidence: float

    @property
    def length_px(self) -> float:
        return sum(sum(map(math.dist, path, path[1:])) for path in self.paths)


class Logits:
    """A network's output for one image, as (rows, columns, cell²): each cell covers cell × cell pixels."""

    def __init__(self, cells: NDArray[Any], step: float, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._cells = cells
        self._step = step
        self._cell = math.isqrt(cells.shape[2])

    def above(self, probability: float) -> tuple[Indices, Indices]:
        """The y and x of the pixels more likely than that to be crack."""
        level = math.log(probability / (1 - probability)) / self._step
        # An integer threshold keeps the comparison in 8 bits.
        found = np.flatnonzero(self._cells > (math.floor(level) if self._cells.dtype.kind == "i" else level))
        row, column, down, across = np.unravel_index(found, (*self._cells.shape[:2], self._cell, self._cell))
        ys, xs = row * self._cell + down, column * self._cell + across
        inside = (ys < self.shape[0]) & (xs < self.shape[1])
        return ys[inside], xs[inside]

    def pixels(self) -> NDArray[np.float32]:
        """The logit of each pixel, in the image's shape."""
        rows, columns, cell = *self._cells.shape[:2], self._cell
        image = self._cells.reshape(rows, columns, cell, cell).swapaxes(1, 2).reshape(rows * cell, -1)
        logits: NDArray[np.float32] = np.multiply(image[: self.shape[0], : self.shape[1]], self._step, dtype=np.float32)
        return logits

    def probability(self, ys: Indices, xs: Indices) -> NDArray[np.float64]:
        cell = self._cell
        logits = self._cells[ys // cell, xs // cell, ys % cell * cell + xs % cell] * self._step
        return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float64)


def trace(logits: Logits, decision: Decision) -> list[Crack]:
    skeleton = Skeleton(*logits.above(decision.threshold), logits.shape)
    probability = logits.probability(skeleton.ys, skeleton.xs)
    points = np.column_stack([skeleton.xs, skeleton.ys]).astype(np.int32)
    cracks = []
    for paths in _connected(list(skeleton.paths())):
        along = probability[[pixel for path in paths for pixel in path]]
        if np.maximum(along - decision.doubt, 0).sum() >= decision.evidence_px:
            lines = [_simplified(points[path]) for path in _without_spurs(paths)]
            cracks.append(Crack(lines, round(float(along.mean()), 3)))
    return cracks


def draw_mask(logits: Logits, decision: Decision, cracks: list[Crack]) -> Grey:
    """255 on the full width of those cracks, and 0 elsewhere."""
    mask = np.zeros(logits.shape, np.uint8)
    ys, xs = logits.above(decision.threshold)
    mask[ys, xs] = 1
    for crack in cracks:
        cv2.floodFill(mask, None, crack.paths[0][0], (255,), flags=8)
    mask[ys, xs] = np.where(mask[ys, xs] == 255, 255, 0)
    return mask


def _connected(paths: list[list[int]]) -> list[list[list[int]]]:
    parents: dict[int, int] = {}

    def root(node: int) -> int:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = node = parents[parent]
        return node

    for path in paths:
        parents[root(path[0])] = root(path[-1])
    groups = defaultdict(list)
    for path in paths:
        groups[root(path[0])].append(path)
    return list(groups.values())


def _without_spurs(paths: list[list[int]]) -> list[list[int]]:
    """Drops short dead ends while their fork keeps two other arms, and joins what is left end to end."""
    arms = Counter(end for path in paths for end in (path[0], path[-1]))
    kept = []
    for path in sorted(paths, key=len):
        fewer, more = sorted((arms[path[0]], arms[path[-1]]))
        if len(path) < _SPUR_PX and fewer == 1 and more > 2:
            arms.subtract((path[0], path[-1]))
        else:
            kept.append(path)
    loose: dict[int, list[int]] = {}  # by an end that exactly one other path shares
    joined = []
    for path in kept:
        for _ in range(2):
            if (other := loose.pop(path[0], None)) is not None:
                head = other if other[-1] == path[0] else other[::-1]
                loose.pop(head[0], None)
                path = head + path[1:]
                other.clear()
            path = path[::-1]
        loose.update({end: path for end in (path[0], path[-1]) if arms[end] == 2})
        joined.append(path)
    return [path for path in joined if path]


def _simplified(points: NDArray[np.int32]) -> list[tuple[int, int]]:
    # OpenCV treats a line that ends where it began as a polygon, and may drop those ends.
    line = cv2.approxPolyDP(points[:-1], _TOLERANCE_PX, closed=False)[:, 0].tolist()
    line[max(1, len(line) - 1) :] = [points[-1].tolist()]
    return [(x, y) for x, y in line]
