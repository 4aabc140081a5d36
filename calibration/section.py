"""The shape of the lining in a plane across the track.

A point of that plane is (right, up) in metres from the axis. `round` is arc length, clockwise from the crown,
which is the point straight above the axis.
"""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]


class Eye(Protocol):
    """The lining from one place inside it."""

    def hit(self, rays: Points) -> tuple[Points, Points]:
        """The multiple of each ray that reaches the lining, and `round` there."""

    def hidden(self, rays: Points) -> NDArray[np.bool_]:
        """Whether a nearer part of the lining is in the way of rays that end on it."""


class Circle:
    def __init__(self, radius_m: float) -> None:
        self.radius_m = radius_m
        self.perimeter_m = math.tau * radius_m

    def points(self, round_m: Points) -> Points:
        angle = round_m / self.radius_m
        return np.column_stack([self.radius_m * np.sin(angle), self.radius_m * np.cos(angle)])

    def holds(self, place: Points) -> bool:
        return math.hypot(*place) < self.radius_m

    def eye(self, place: Points) -> Eye:
        return _CircleEye(self.radius_m, place)


class Polyline:
    """A closed outline whose corners go once round the axis, either way and from any start."""

    def __init__(self, corners: Points) -> None:
        corners = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)]
        if _turns(corners).sum() < 0:
            corners = corners[::-1]
        turns = _turns(corners)
        if not math.isclose(turns.sum(), math.tau) or turns.max() > math.pi - 1e-9:
            raise ValueError("section must list three or more [right_m, up_m] points, in order, once round [0, 0]")
        if turns.min() < 0 or not corners.any(axis=1).all():
            right_m, up_m = corners[turns.argmin()]
            raise ValueError(f"section turns back at [{right_m:g}, {up_m:g}]: all of it must be in sight of [0, 0]")
        self.corners: Points = np.vstack([corners, corners[:1]])
        self.round_m: Points = np.append(0, np.linalg.norm(np.diff(self.corners, axis=0), axis=1).cumsum())
        self.perimeter_m = float(self.round_m[-1])
        self._centre = _PolylineEye(self, np.zeros(2))
        self.round_m = self.round_m - self._centre.hit(np.array([[0.0, 1.0]]))[1][0]

    def points(self, round_m: Points) -> Points:
        within_m = (round_m - self.round_m[0]) % self.perimeter_m + self.round_m[0]
        return np.column_stack([np.interp(within_m, self.round_m, values) for values in self.corners.T])

    def holds(self, place: Points) -> bool:
        return not place.any() or bool(self._centre.hit(place[None])[0][0] > 1)

    def eye(self, place: Points) -> Eye:
        return _PolylineEye(self, place)


class _CircleEye:
    def __init__(self, radius_m: float, place: Points) -> None:
        self._radius_m = radius_m
        self._place = place

    def hit(self, rays: Points) -> tuple[Points, Points]:
        a, b, c = (rays**2).sum(axis=1), rays @ self._place, self._place @ self._place - self._radius_m**2
        reach = (np.sqrt(b * b - a * c) - b) / a
        return reach, _bearings(self._place + rays * reach[:, None]) * self._radius_m

    def hidden(self, rays: Points) -> NDArray[np.bool_]:
        return np.zeros(len(rays), bool)


class _PolylineEye:
    """Between the bearings of two corners the nearest side doesn't change, so a ray needs only a look-up."""

    def __init__(self, outline: Polyline, place: Points) -> None:
        starts, sides = outline.corners[:-1] - place, np.diff(outline.corners, axis=0)
        self._bearings = np.unique(_bearings(starts))
        middles = self._bearings + np.diff(self._bearings, append=self._bearings[0] + math.tau) / 2
        rays = np.column_stack([np.sin(middles), np.cos(middles)])[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            reach, share = _crossing(rays, starts, sides)
        nearest = np.where((reach > 0) & (share >= 0) & (share <= 1), reach, np.inf).argmin(axis=1)
        self._starts, self._sides = starts[nearest], sides[nearest]
        self._round_m, self._lengths_m = outline.round_m[nearest], np.diff(outline.round_m)[nearest]

    def hit(self, rays: Points) -> tuple[Points, Points]:
        side = np.searchsorted(self._bearings, _bearings(rays), "right") - 1
        reach, share = _crossing(rays, self._starts[side], self._sides[side])
        return reach, self._round_m[side] + share * self._lengths_m[side]

    def hidden(self, rays: Points) -> NDArray[np.bool_]:
        return self.hit(rays)[0] < 1 - 1e-6


def _bearings(points: Points) -> Points:
    return np.arctan2(points[:, 0], points[:, 1])


def _turns(corners: Points) -> Points:
    """Clockwise from each corner to the next, as seen from the axis."""
    bearings = _bearings(corners)
    turns: Points = (np.roll(bearings, -1) - bearings + math.pi) % math.tau - math.pi
    return turns


def _crossing(rays: Points, starts: Points, sides: Points) -> tuple[Points, Points]:
    """Where they meet, as multiples of the ray and of the side."""
    span = _cross(rays, sides)
    return _cross(starts, sides) / span, _cross(starts, rays) / span


def _cross(a: Points, b: Points) -> Points:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
