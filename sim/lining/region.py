"""Rectangles of lining, for deciding what is near what."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points


@dataclass(frozen=True, slots=True)
class Region:
    """A rectangle about (`along_m`, `round_m`) on a lining that wraps at `circumference_m`."""

    along_m: float
    round_m: float
    half_along_m: float
    half_round_m: float
    circumference_m: float

    @staticmethod
    def around(points: Points, circumference_m: float, margin_m: float = 0.0) -> Region:
        along, round_m = points[..., 0], points[..., 1]
        back, front, left, right = map(float, (along.min(), along.max(), round_m.min(), round_m.max()))
        half_along_m, half_round_m = (front - back) / 2 + margin_m, (right - left) / 2 + margin_m
        return Region((back + front) / 2, (left + right) / 2, half_along_m, half_round_m, circumference_m)

    def unwrap(self, round_m: float) -> float:
        """The same place round the ring, on the turn nearest to this region."""
        return self.round_m + math.remainder(round_m - self.round_m, self.circumference_m)

    def turns_m(self, round_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """What `unwrap` would add to each value."""
        return np.rint((self.round_m - round_m) / self.circumference_m) * self.circumference_m

    def touches(self, along_m: float, round_m: float, half_along_m: float, half_round_m: float) -> bool:
        return (
            abs(along_m - self.along_m) <= half_along_m + self.half_along_m
            and abs(self.unwrap(round_m) - self.round_m) <= half_round_m + self.half_round_m
        )

    def overlaps(self, other: Region) -> bool:
        return self.touches(other.along_m, other.round_m, other.half_along_m, other.half_round_m)

    def steps(self, step_m: float, reach_m: float) -> range:
        return steps(self.along_m - self.half_along_m, self.along_m + self.half_along_m, step_m, reach_m)


def steps(start_m: float, end_m: float, step_m: float, reach_m: float) -> range:
    """The numbers of the stretches, each `step_m` long, that come within `reach_m` of the one given."""
    return range(math.floor((start_m - reach_m) / step_m), math.floor((end_m + reach_m) / step_m) + 1)
