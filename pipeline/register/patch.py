"""One frame's findings on the lining, with its cracks sampled closely enough to be compared with another frame's."""

from collections import Counter
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from calibration.tunnel import Points
from pipeline.register.measuring import length_m, steps_m
from pipeline.register.records import Line, Located

_SAME_CRACK_M = 0.010  # two sightings this close are of one crack
_SAME_CRACK_PX = 3
_SPACING_PX = 5
_HEADING_M = 0.080  # the heading at a crack's end is taken over this much of it


def resample(line: Line | Points, spacing_m: float) -> Points:
    """The line's own points, with more between them wherever they are further apart than `spacing_m`."""
    points = np.asarray(line, float)
    parts = np.maximum(1, np.ceil(steps_m(points) / spacing_m))
    knots = np.concatenate([[0], np.cumsum(parts)])
    steps = np.arange(knots[-1] + 1)
    return np.column_stack([np.interp(steps, knots, axis) for axis in points.T])


class Patch:
    """`owners` and `tip_owners` give the piece that each of `points` and `tips` belongs to."""

    def __init__(self, located: Located) -> None:
        self.key = (located.trigger, located.camera)
        self.m_per_px = located.m_per_px
        self.reach_m = max(_SAME_CRACK_M, _SAME_CRACK_PX * located.m_per_px)
        self.confidences = [piece.confidence for piece in located.pieces]
        spacing_m = min(self.reach_m / 2, _SPACING_PX * located.m_per_px)
        self.lines = [[resample(line, spacing_m) for line in piece.lines] for piece in located.pieces]
        self.lengths_m = [length_m(lines) for lines in self.lines]
        self.points = np.concatenate([np.empty((0, 2)), *(line for lines in self.lines for line in lines)])
        self.owners = np.repeat(np.arange(len(self.lines)), np.array([sum(map(len, each)) for each in self.lines], int))
        self.areas = located.areas
        self.fittings = np.array([(each.low, each.high) for each in located.fittings]).reshape(-1, 2, 2)
        extent = np.vstack([self.points, *((area.low, area.high) for area in self.areas)])
        self.low, self.high = extent.min(axis=0), extent.max(axis=0)
        tips = [(owner, *tip) for owner, lines in enumerate(self.lines) for tip in _tips(lines, spacing_m)]
        self.tip_owners: NDArray[np.intp] = np.array([tip[0] for tip in tips], np.intp)
        self.tips = np.array([tip[1] for tip in tips]).reshape(-1, 2)
        self.headings = np.array([tip[2] for tip in tips]).reshape(-1, 2)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False)


def _tips(lines: list[Points], spacing_m: float) -> list[tuple[Points, Points]]:
    """Each free end, and the unit vector in which the crack would go on from it."""
    inwards = [way for line in lines for way in (line, line[::-1])]
    arms = Counter(way[0].tobytes() for way in inwards)
    tips = []
    for way in inwards:
        heading = way[0] - way[min(len(way) - 1, round(_HEADING_M / spacing_m) + 1)]
        if arms[way[0].tobytes()] == 1 and heading.any():
            tips.append((way[0], heading / np.hypot(*heading)))
    return tips
