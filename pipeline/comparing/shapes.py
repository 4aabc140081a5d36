"""Defects as evenly spaced points, and how two of them fit."""

from collections.abc import Mapping
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from calibration.tunnel import Points
from pipeline.register.records import Defect, Kind
from pipeline.review.records import is_traced

STEP_M = 0.004
ON_LINE_M = 0.010  # the frames that show one crack are out of register with each other by this much

_MOST_VOTERS = 96
_AREA_GRID = 12


def evenly(line: Points, step_m: float) -> Points:
    """The middles of equal parts of the line, so that counting points measures length."""
    reached = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    count = max(round(reached[-1] / step_m), 1)
    places = (np.arange(count) + 0.5) / count * reached[-1]
    return np.column_stack([np.interp(places, reached, axis) for axis in line.T])


class Shape:
    """A traced crack's points lie along it, in order. Those of anything else fill its box.

    `kinds` has the model's kind too, as it will err in the same way on another night.
    """

    def __init__(self, defect: Defect, proposed: Kind) -> None:
        self.kinds = {defect.row.kind, proposed}
        self.defect, self.row = defect, defect.row
        corners = np.concatenate(defect.lines)
        self.low, self.high = corners.min(axis=0), corners.max(axis=0)
        self.centre, self.size = (self.low + self.high) / 2, self.high - self.low
        self.traced = is_traced(defect.row)
        if self.traced:
            self.points: Points = np.concatenate([evenly(np.array(line), STEP_M) for line in defect.lines])
        else:
            steps = (np.arange(_AREA_GRID) + 0.5) / _AREA_GRID
            self.points = self.low + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * self.size

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)

    def holds(self, points: Points, within_m: float = ON_LINE_M) -> NDArray[np.bool_]:
        if self.traced:
            return np.asarray(self._tree.query(points, distance_upper_bound=within_m)[0] < np.inf)
        return np.asarray(((points >= self.low) & (points <= self.high)).all(axis=1))

    def settle(self, points: Points, reach_m: float) -> Points:
        """The small shift that lays most of those points on this crack. Each pair of points votes for one."""
        voters = points[:: 1 + len(points) // _MOST_VOTERS]
        pairs = KDTree(voters).sparse_distance_matrix(self._tree, reach_m, output_type="ndarray")
        if not (self.traced and len(pairs)):
            return np.zeros(2)
        votes, side = self.points[pairs["j"]] - voters[pairs["i"]], int(2 * reach_m / STEP_M) + 1
        cells = ((votes + reach_m) / STEP_M).astype(int).clip(0, side - 1)
        counts = np.bincount(cells @ (side, 1), minlength=side**2).reshape(side, side).astype(np.float32)
        # A straight crack fits anywhere along itself, so the smaller shift is a little preferred.
        far = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
        best = divmod(int((cv2.GaussianBlur(counts, (3, 3), 0) * (1 - 0.2 * far)).argmax()), side)
        shift: Points = votes[(np.abs(cells - best) <= 1).all(axis=1)].mean(axis=0)
        return shift


class Register:
    """One survey's shapes, to be found by place. `turn_m` is the way round the ring, or infinite for flat images."""

    def __init__(self, defects: list[Defect], proposed: Mapping[str, Kind], turn_m: float) -> None:
        shapes = (Shape(defect, proposed[defect.row.id]) for defect in defects)
        self.shapes = sorted(shapes, key=lambda shape: shape.centre[0])
        self.centres = np.array([shape.centre for shape in self.shapes]).reshape(-1, 2)
        self.sizes = np.array([shape.size for shape in self.shapes]).reshape(-1, 2)
        self._alongs_m, self._longest_m = self.centres[:, 0].copy(), self.sizes[:, 0].max(initial=0)
        self._turn_m = turn_m

    def near(self, centre: Points, reach_m: Points) -> tuple[NDArray[np.intp], Points]:
        """Those whose boxes come that near, and for each the whole turns that bring `centre` to it."""
        along_m = reach_m[0] + self._longest_m / 2
        indices = np.arange(*np.searchsorted(self._alongs_m, [centre[0] - along_m, centre[0] + along_m]))
        apart, turns = self.centres[indices] - centre, np.zeros((len(indices), 2))
        if self._turn_m < np.inf:
            turns[:, 1] = (apart[:, 1] / self._turn_m).round() * self._turn_m
        close = (np.abs(apart - turns) <= reach_m + self.sizes[indices] / 2).all(axis=1)
        return indices[close], turns[close]
