"""Sets of stretches along the track. Each is a sorted array of edges in whole millimetres: start, end, start, end."""

import numpy as np
from numpy.typing import NDArray

Edges = NDArray[np.int64]


def union(starts: Edges, ends: Edges, bridge: int) -> Edges:
    """Stretches that are no more than `bridge` apart become one."""
    if not len(starts):
        return starts
    order = np.argsort(starts, kind="stable")
    starts, reached = starts[order], np.maximum.accumulate(ends[order])
    breaks = np.flatnonzero(starts[1:] > reached[:-1] + bridge)
    return np.column_stack([starts[np.r_[0, breaks + 1]], reached[np.r_[breaks, -1]]]).ravel()


def divide(whole: Edges, by: Edges) -> tuple[Edges, Edges]:
    """The parts of `whole` that are inside `by`, and those that are outside it."""
    edges = np.union1d(whole, by)
    in_whole, inside = (np.searchsorted(each, edges, side="right") % 2 == 1 for each in (whole, by))
    return edges[np.diff(in_whole & inside, prepend=False)], edges[np.diff(in_whole & ~inside, prepend=False)]
