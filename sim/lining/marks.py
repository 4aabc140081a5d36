"""The three shapes of everything that has an area: plates, blots and cables."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from sim.lining.canvas import Canvas, Field, Patch
from sim.lining.profile import Profile
from sim.lining.region import Region
from sim.lining.texture import NOISE_LIMIT

ENDLESS_M = 1000.0
ROUND = math.pi / 2


@dataclass(frozen=True, kw_only=True)
class Mark(ABC):
    """A shape whose length lies at `angle` from the track's direction, turning towards `round`.

    `ragged_m` and `gritty_m` roughen its edge at the scale of centimetres and of millimetres.
    """

    along_m: float
    round_m: float
    half_length_m: float
    half_width_m: float
    profile: Profile
    angle: float = 0.0
    ragged_m: float = 0.0
    gritty_m: float = 0.0

    @abstractmethod
    def distance_m(self, u: Field, v: Field) -> Field:
        """What the profile is looked up by, at `u` along and `v` across the mark."""

    def touches(self, region: Region) -> bool:
        return region.touches(self.along_m, self.round_m, *self._half_extent_m)

    def covers(self, points: Points, region: Region) -> NDArray[np.bool_]:
        """Which of the points, all in `region`, lie inside the mark."""
        u, v = self._local(points[:, 0], points[:, 1], region)
        return self._inside(self.distance_m(u.astype(np.float32)[None], v.astype(np.float32)[None])[0])

    def paint(self, canvas: Canvas) -> None:
        # Smaller than a pixel, it would only flicker.
        if max(self.half_length_m, self.half_width_m) < canvas.m_per_px:
            return
        if patch := canvas.patch(*self._local(canvas.along, canvas.round, canvas.region), *self._half_size_m):
            distance_m = self.distance_m(patch.u, patch.v)
            if self.ragged_m or self.gritty_m:
                distance_m -= cv2.addWeighted(patch.mottle, self.ragged_m, patch.grain, self.gritty_m, 0)
            self._shade(patch, distance_m)

    def _shade(self, patch: Patch, distance_m: Field) -> None:
        self.profile.paint(patch, distance_m)

    def _inside(self, distance_m: Field) -> NDArray[np.bool_]:
        return distance_m < 0

    @property
    def _reach_m(self) -> float:
        return self.profile.reach_m + NOISE_LIMIT * (self.ragged_m + self.gritty_m)

    @property
    def _half_size_m(self) -> tuple[float, float]:
        return self.half_length_m + self._reach_m, self.half_width_m + self._reach_m

    @cached_property
    def _half_extent_m(self) -> tuple[float, float]:
        length, width = self._half_size_m
        cos, sin = abs(math.cos(self.angle)), abs(math.sin(self.angle))
        return length * cos + width * sin, length * sin + width * cos

    def _local(self, along: Points, round_m: Points, region: Region) -> tuple[Points, Points]:
        ahead, aside = along - self.along_m, round_m - region.unwrap(self.round_m)
        if not self.angle:
            return ahead, aside
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return ahead * cos + aside * sin, aside * cos - ahead * sin


@dataclass(frozen=True, kw_only=True)
class Plate(Mark):
    """A rectangle with rounded corners, which also serves as a disc or a straight band.

    Towards its far end it narrows by `taper`, its corners grow by `nose_m`, and its inside
    brightens by `ramp`, as the sloping floor of a bolt pocket does.
    """

    corner_m: float = 0.0
    nose_m: float = 0.0
    taper: float = 0.0
    ramp: float = 0.0

    def distance_m(self, u: Field, v: Field) -> Field:
        across: Field = np.abs(v) - np.float32(self.half_width_m)
        if self.half_length_m >= ENDLESS_M:
            return across
        if self.taper:
            across += np.maximum(u + self.half_length_m, 0) * (self.taper * self.half_width_m / self.half_length_m / 2)
        along: Field = np.abs(u) - np.float32(self.half_length_m)
        if not self.corner_m:
            return np.maximum(along, across)
        corner = self.corner_m + (u > 0) * np.float32(self.nose_m) if self.nose_m else self.corner_m
        along += corner
        across += corner
        outside = cv2.magnitude(np.maximum(along, 0), np.maximum(across, 0))
        return np.asarray(outside + np.minimum(np.maximum(along, across), 0) - corner, np.float32)

    def _shade(self, patch: Patch, distance_m: Field) -> None:
        self.profile.paint(patch, distance_m)
        if self.ramp:
            inside = np.clip(distance_m * (-1 / max(0.002, patch.m_per_px)), 0, 1)
            patch.image[:] *= 1 + inside * patch.u * (self.ramp / self.half_length_m)


@dataclass(frozen=True, kw_only=True)
class Joint(Plate):
    """The band between two segments or two rings."""


@dataclass(frozen=True, kw_only=True)
class Blot(Mark):
    """An ellipse with a wavy edge. `radii`, each up to 1, go once round it."""

    radii: Field

    def outline(self) -> Points:
        """The edge as a closed path."""
        index = np.linspace(0, len(self.radii), 129).astype(int) % len(self.radii)
        edge = self.radii[index] * np.exp(1j * math.tau * index / len(self.radii))
        turned = (edge.real * self.half_length_m + 1j * edge.imag * self.half_width_m) * np.exp(1j * self.angle)
        return np.column_stack([self.along_m + turned.real, self.round_m + turned.imag])

    def distance_m(self, u: Field, v: Field) -> Field:
        radius, angle = cv2.cartToPolar(u * (1 / self.half_length_m), v * (1 / self.half_width_m))
        edge = self.radii.take((angle * (len(self.radii) / math.tau)).astype(np.intp), mode="clip")
        return np.asarray((radius - edge) * min(self.half_length_m, self.half_width_m), np.float32)

    @property
    def _half_size_m(self) -> tuple[float, float]:
        growth = 1 + self._reach_m / min(self.half_length_m, self.half_width_m)
        return self.half_length_m * growth, self.half_width_m * growth


@dataclass(frozen=True, kw_only=True)
class Cable(Mark):
    """A cable or pipe that sags between supports `span_m` apart, one of them at its centre.

    Its profile runs right across it, from the axis, so that its shadow can fall to one side.
    """

    span_m: float
    sag_m: float

    def distance_m(self, u: Field, v: Field) -> Field:
        if not self.sag_m:
            return v.copy()
        return np.asarray(v - (1 - np.cos(u * (math.tau / self.span_m))) * (self.sag_m / 2), np.float32)

    def _inside(self, distance_m: Field) -> NDArray[np.bool_]:
        return np.abs(distance_m) < self.half_width_m

    @property
    def _half_size_m(self) -> tuple[float, float]:
        reach_mm = max(-self.profile.knots[0].distance_mm, self.profile.knots[-1].distance_mm)
        return self.half_length_m, reach_mm / 1000 + abs(self.sag_m)
