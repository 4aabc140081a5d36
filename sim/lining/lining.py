"""An endless cracked lining.

Cracks are placed a strip of tunnel at a time. Those of one strip can reach into the next but stay
clear of the one after. So even strips depend on nothing, odd strips fit between their two
neighbours, and any strip comes out the same wherever a process starts looking.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from calibration.tunnel import Points, Tunnel
from sim.lining.chance import Dice, Topic, log_uniform
from sim.lining.cracks import Crack, grow_crack
from sim.lining.defects import Defect
from sim.lining.region import Region, steps
from sim.lining.scene import hidden
from sim.lining.scenery import Scenery
from sim.lining.strokes import Ribbon

STRIP_M = 1.0
GAP_M = 0.15
REACH_M = (STRIP_M - GAP_M) / 2
CACHED_STRIPS = 12
ATTEMPTS = 60

FINEST_MM, WIDE_MM, WIDEST_MM = 0.1, 0.3, 3.0
SHORTEST_M, LONGEST_M = 0.17, 2.0
# A crack that is mostly out of sight would be an unfair test.
MAX_HIDDEN = 0.3


@dataclass(frozen=True)
class _Placed:
    defect: Defect
    crack: Crack
    points: Points
    region: Region


class Lining:
    """`cracks_per_m` counts those of 0.3 mm or wider in a metre of tunnel. Half as many finer ones come too.

    Any 7 m holds the whole of five strips' cracks, which is 20 wide ones by default. A lining too
    crowded to keep its cracks apart gets as many as fit. `training` is that of `Dice`.
    """

    def __init__(self, tunnel: Tunnel, seed: int, cracks_per_m: float = 4.0, training: int = 0) -> None:
        if not 0 <= cracks_per_m < math.inf:
            raise ValueError(f"cracks_per_m must be zero or more, not {cracks_per_m}")
        self.tunnel = tunnel
        self.scenery = Scenery(tunnel, Dice(seed, training))
        self._per_strip = cracks_per_m * STRIP_M
        self._strip = lru_cache(CACHED_STRIPS)(self._crack_strip)

    def defects(self, start_m: float, end_m: float) -> list[Defect]:
        """Those that touch the stretch, in order along the tunnel."""
        cracks = [each.defect for strip in steps(start_m, end_m, STRIP_M, REACH_M) for each in self._strip(strip)]
        near = cracks + self.scenery.damage(start_m, end_m)
        touching = [defect for defect in near if defect.start_m <= end_m and defect.end_m >= start_m]
        return sorted(touching, key=lambda defect: defect.start_m)

    def cracks(self, region: Region) -> Ribbon:
        placed = [each for strip in region.steps(STRIP_M, REACH_M) for each in self._strip(strip)]
        near = [each.crack for each in placed if each.region.overlaps(region)]
        return Ribbon.of([stroke for crack in near for stroke in crack.strokes()])

    def _crack_strip(self, strip: int) -> list[_Placed]:
        rng = self.scenery.dice.rng(Topic.CRACKS, strip)
        neighbours = self._strip(strip - 1) + self._strip(strip + 1) if strip % 2 else []
        widths_mm = [
            log_uniform(rng, low_mm, high_mm)
            for rate, low_mm, high_mm in ((1, WIDE_MM, WIDEST_MM), (0.5, FINEST_MM, WIDE_MM))
            for _ in range(_share(rate * self._per_strip, strip))
        ]
        placed: list[_Placed] = []
        for width_mm in widths_mm:
            for attempt in range(ATTEMPTS):
                # Short cracks fit where long ones have failed to.
                longest_m = max(LONGEST_M * 0.93**attempt, 1.5 * SHORTEST_M)
                if found := self._try(rng, strip, width_mm, longest_m, neighbours + placed):
                    placed.append(found)
                    break
        return placed

    def _try(
        self, rng: Generator, strip: int, width_mm: float, longest_m: float, others: list[_Placed]
    ) -> _Placed | None:
        length_m = SHORTEST_M * (longest_m / SHORTEST_M) ** (rng.random() ** 0.7)
        from_joint = rng.random() < 0.2
        heading = rng.integers(2) * math.pi + rng.uniform(-1, 1) * (0.8 if from_joint else math.pi / 2)
        crack = grow_crack(rng, heading, length_m, width_mm, open_start=from_joint)
        points = np.concatenate(crack.paths)
        limit_m = self.scenery.defect_limit_m
        low = np.array([strip * STRIP_M - REACH_M, -limit_m]) - points.min(axis=0)
        high = np.array([(strip + 1) * STRIP_M + REACH_M, limit_m]) - points.max(axis=0)
        start = low + (high - low) * rng.random(2)
        if from_joint:
            start[0] = round(start[0] / self.tunnel.ring_m) * self.tunnel.ring_m
        if (start < low).any() or (start > high).any():
            return None
        crack, points = crack.moved(start), points + start
        region = Region.around(points, self.tunnel.circumference_m, GAP_M / 2)
        if any(region.overlaps(other.region) and _too_close(points, other.points) for other in others):
            return None
        flags = hidden(self.scenery.fittings(region), points, region)
        by_path = np.split(flags, np.cumsum([len(path) for path in crack.paths[:-1]], dtype=int))
        tip_hidden = any(each[-1] for each in by_path) or (flags[0] and not from_joint)
        if tip_hidden or max(each.mean() for each in by_path) > MAX_HIDDEN:
            return None
        return _Placed(Defect("crack", crack.paths, crack.widths_mm, by_path), crack, points, region)


def _share(per_strip: float, strip: int) -> int:
    """Whole numbers that average `per_strip` over consecutive strips."""
    return math.floor(per_strip * (strip + 1)) - math.floor(per_strip * strip)


def _too_close(points: Points, others: Points) -> bool:
    return bool(KDTree(others).query(points, distance_upper_bound=GAP_M)[0].min() < GAP_M)
