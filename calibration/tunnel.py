"""The lining surface.

The unrolled lining has two coordinates, both in metres. `along` is distance along the track.
`round` is arc length from the crown, clockwise as seen facing increasing `along`. An array of
lining points has the shape (..., 2) and holds them in that order.
"""

import math
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.settings import Positive, Settings

Points = NDArray[np.float64]


class Tunnel(Settings, frozen=True):
    """A circular bore of segmental rings."""

    diameter_m: Positive = 5.4
    ring_m: Positive = 1.2
    segments: Annotated[int, msgspec.Meta(ge=1, le=32)] = 6

    @property
    def radius_m(self) -> float:
        return self.diameter_m / 2

    @property
    def circumference_m(self) -> float:
        return math.pi * self.diameter_m

    def clock(self, round_m: float) -> float:
        """Hours on a clock face, above 0 and up to 12 at the crown, to the nearest hundredth."""
        return round(round_m / self.circumference_m * 12 % 12, 2) or 12.0
