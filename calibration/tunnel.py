"""The lining surface.

The unrolled lining has two coordinates, both in metres. `along` is distance along the track.
`round` is arc length from the crown, clockwise as seen facing increasing `along`. An array of
lining points has the shape (..., 2) and holds them in that order.
"""

import math
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np

from calibration.section import Circle, Polyline
from calibration.section import Points as Points
from calibration.settings import Settings

MAX_SECTION_POINTS = 1000

# The bounds here catch a tunnel typed in millimetres.
Offset = Annotated[float, msgspec.Meta(ge=-100, le=100)]
Corners = tuple[tuple[Offset, Offset], ...]


class Tunnel(Settings, frozen=True):
    """A circular bore or, with `section`, any other shape. `diameter_m` is then that of a circle as long round.

    `section` lists (right, up) from the axis, which lies above the middle of the track, facing increasing `along`.
    """

    diameter_m: Annotated[float, msgspec.Meta(ge=0.1, le=200)] = 5.4
    ring_m: Annotated[float, msgspec.Meta(ge=0.1, le=100)] = 1.2
    segments: Annotated[int, msgspec.Meta(ge=1, le=32)] = 6
    section: Annotated[Corners, msgspec.Meta(max_length=MAX_SECTION_POINTS)] = ()

    def __post_init__(self) -> None:
        if self.section:
            msgspec.structs.force_setattr(self, "diameter_m", self.outline().perimeter_m / math.pi)

    @property
    def radius_m(self) -> float:
        return self.diameter_m / 2

    @property
    def circumference_m(self) -> float:
        return math.pi * self.diameter_m

    def outline(self, sign: int = 1) -> Circle | Polyline:
        """As seen facing increasing `along` or, with a `sign` of -1, the other way, which mirrors it."""
        return _polyline(self.section, sign) if self.section else Circle(self.radius_m)

    def clock(self, round_m: float) -> float:
        """The direction from the axis in hours, above 0 and up to 12 at the crown, to the nearest hundredth."""
        angle = math.atan2(*self.outline().points(np.array([round_m]))[0]) if self.section else round_m / self.radius_m
        return round(angle / math.tau * 12 % 12, 2) or 12.0


@lru_cache(8)
def _polyline(section: Corners, sign: int) -> Polyline:
    return Polyline(np.array(section, np.float64) * (sign, 1))


def clock_face(clock: float) -> str:
    """Decimal hours as people read them: 11.79 is 11:47."""
    hours, minutes = divmod(round(clock * 60), 60)
    return f"{hours % 12 or 12}:{minutes:02}"
