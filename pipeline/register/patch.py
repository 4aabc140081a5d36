"""One frame's findings on the lining, with its cracks sampled closely enough to be compared with another frame's.

Points are complex numbers here: along + i round, in metres.
"""

from collections import Counter
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.spatial import cKDTree

from calibration.tunnel import Points
from pipeline.gauging.polylines import Indices, Polylines, Spots, as_points, enumerated
from pipeline.register.records import Area, Line, Located

HEADING_M = 0.080  # the heading at a crack's end is taken over this much of it

_SAME_CRACK_M = 0.010  # two sightings this close are of one crack
_SAME_CRACK_PX = 3
_SPACING_PX = 10
_KNOT_PX = 12  # a shorter line is a knot in the model's skeleton, and no arm of the crack


def resample(line: Line | Points, spacing_m: float) -> Points:
    """The line's own points, with more between them wherever they are further apart than `spacing_m`."""
    points = np.asarray(line, float)
    parts = np.maximum(1, np.ceil(np.hypot(*np.diff(points, axis=0).T) / spacing_m))
    knots = np.concatenate([[0], np.cumsum(parts)])
    steps = np.arange(knots[-1] + 1)
    return np.column_stack([np.interp(steps, knots, axis) for axis in points.T])


class Patch:
    """For each of `spots`: `on_line` is its line, `owners` its piece, and `repeated` whether an earlier frame has it.

    `tips` are the indices of the spots that are free ends, and `headings` the ways in which they would go on.
    """

    def __init__(self, located: Located) -> None:
        self.key = (located.trigger, located.camera)
        self.located = located
        self.reach_m = max(_SAME_CRACK_M, _SAME_CRACK_PX * located.m_per_px)
        points = zip(*np.frombuffer(located.points).reshape(-1, 2).T.tolist(), strict=True)
        self.lines: list[Line] = [list(islice(points, size)) for piece in located.pieces for size in piece.sizes]
        self.line_owners = enumerated(np.array([len(piece.sizes) for piece in located.pieces], np.intp))[0]
        self.traced = traced = Polylines(self.lines)
        self.steps = np.ceil(traced.lengths / min(self.reach_m / 2, _SPACING_PX * located.m_per_px)).astype(np.intp)
        self.steps += self.steps == 0
        self.on_line, self.places = enumerated(self.steps + 1)
        self.distances_m = self.places * (traced.lengths / self.steps)[self.on_line]
        self.spots = traced.at(self.on_line, self.distances_m)
        self.owners = self.line_owners[self.on_line]
        self.repeated = np.zeros(len(self.spots), bool)
        self.tips, self.headings = self._tips()
        self.tip_spots = self.spots[self.tips]
        self._tip_tree = _tree_of(self.tip_spots)
        self.is_tip = np.zeros(len(self.spots), bool)
        self.is_tip[self.tips] = True
        self.fittings = _boxes(located.fittings)
        self.seepage = _boxes([area for area in located.areas if area.kind == "seepage"])
        extent = np.concatenate([self.spots, _boxes(located.areas).ravel()])
        self.low = complex(extent.real.min(), extent.imag.min())
        self.high = complex(extent.real.max(), extent.imag.max())

    @cached_property
    def tree(self) -> cKDTree:
        return _tree_of(self.spots)

    def tip_tree(self, shift: complex) -> cKDTree:
        return _tree_of(self.tip_spots + shift) if shift else self._tip_tree

    def _tips(self) -> tuple[Indices, Spots]:
        lengths_m, last = self.traced.lengths, np.cumsum(self.steps + 1) - 1
        arms = np.flatnonzero(lengths_m > _KNOT_PX * self.located.m_per_px)
        ends = np.concatenate([(last - self.steps)[arms], last[arms]])
        inside_m = np.concatenate([np.full(len(arms), HEADING_M), lengths_m[arms] - HEADING_M])
        headings = self.spots[ends] - self.traced.at(self.on_line[ends], inside_m)
        corners = [self.lines[arm][end] for end in (0, -1) for arm in arms.tolist()]
        meeting = Counter(corners)
        free = np.array([meeting[corner] == 1 for corner in corners], bool) & (headings != 0)
        return ends[free], headings[free] / np.abs(headings[free])


def _tree_of(spots: Spots) -> cKDTree:
    # KDTree is the same with checks, which take longer than a small tree does to build.
    return cKDTree(as_points(spots), balanced_tree=False, compact_nodes=False)


def _boxes(areas: list[Area]) -> Spots:
    """A row of the low and the high corner for each."""
    return np.array([(complex(*area.low), complex(*area.high)) for area in areas], complex).reshape(-1, 2)
