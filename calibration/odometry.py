"""Encoder counts to distance travelled."""

import math
from typing import Annotated

import msgspec

from calibration.settings import Settings


class Wheel(Settings, frozen=True):
    """The measuring wheel. Every edge of the quadrature signal counts, so a 250-line encoder gives 1000.

    `error_percent` is the standard error of the diameter. The default is that of a wheel that hasn't been calibrated.
    """

    diameter_mm: Annotated[float, msgspec.Meta(ge=10, le=5000)] = 200.0
    counts_per_turn: Annotated[int, msgspec.Meta(ge=1, le=2**24)] = 1000
    error_percent: Annotated[float, msgspec.Meta(gt=0, le=20)] = 0.5

    @property
    def m_per_count(self) -> float:
        return math.pi * self.diameter_mm / 1000 / self.counts_per_turn

    def counts(self, distance_m: float) -> int:
        return round(distance_m / self.m_per_count)
