"""The shape of one crack."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from calibration.tunnel import Points
from sim.lining.chance import Values, either_sign, ripple
from sim.lining.strokes import Stroke

DARKNESS = 0.8
STEP_M = 0.0016
TIP_WIDTH = 0.35
# Under a right angle, so that a crack never doubles back on itself.
MAX_SWERVE = 1.25


@dataclass(frozen=True)
class Crack:
    """The trunk and then the branches, all with points equally far apart."""

    paths: list[Points]
    widths_mm: list[Values]
    darkness: list[Values]

    def moved(self, by: Points) -> Crack:
        return replace(self, paths=[path + by for path in self.paths])

    def strokes(self) -> list[Stroke]:
        return [Stroke(*each) for each in zip(self.paths, self.widths_mm, self.darkness, strict=True)]


def grow_crack(
    rng: Generator,
    heading: float,
    length_m: float,
    width_mm: float,
    *,
    open_start: bool = False,
    step_m: float = STEP_M,
) -> Crack:
    """A crack from the origin with a median width of `width_mm`. An open start is as wide as the middle."""
    step_m = max(step_m, 0.8 * width_mm / 1000)
    tortuosity = rng.uniform(0.3, 0.65)
    count = max(round(length_m / step_m), 16)
    paths = [_wander(rng, count, step_m, heading, tortuosity)]
    widths = [_opening(rng, count, open_start)]
    side = either_sign(rng)
    for _ in range(rng.choice(4, p=[0.5, 0.3, 0.14, 0.06])):
        fork, branch_count = (
            round(rng.uniform(0.2, 0.8) * count),
            max(round(count * rng.uniform(0.15, 0.4)), 16),
        )
        side = -side
        turn = side * rng.uniform(0.55, 1.1) + (math.pi if fork < count / 3 and not open_start else 0)
        paths.append(paths[0][fork] + _wander(rng, branch_count, step_m, heading + turn, tortuosity))
        widths.append(_opening(rng, branch_count, True) * widths[0][fork] * rng.uniform(0.5, 0.8))
    scale = width_mm / np.median(np.concatenate(widths))
    mean = DARKNESS + rng.uniform(-0.1, 0.1)
    darkness = [np.clip(mean + 0.035 * ripple(rng, len(path), 0.7), 0.7, 0.9) for path in paths]
    return Crack(paths, [each * scale for each in widths], darkness)


def _wander(rng: Generator, count: int, step_m: float, heading: float, tortuosity: float) -> Points:
    swerve = ripple(rng, count, rng.uniform(0.33, 0.55)) * tortuosity
    angles = heading + np.clip(swerve, -MAX_SWERVE, MAX_SWERVE)
    path = np.cumsum(np.column_stack([np.cos(angles), np.sin(angles)]) * step_m, axis=0)
    return np.asarray(path - path[0], np.float64)


def _opening(rng: Generator, count: int, open_start: bool) -> Values:
    """Relative widths, closing towards the tips."""
    t = np.linspace(0, 1, count)
    from_tip = 1 - t if open_start else np.minimum(t, 1 - t)
    taper = TIP_WIDTH + (1 - TIP_WIDTH) * np.sqrt(np.minimum(from_tip / rng.uniform(0.1, 0.3), 1))
    variation = np.clip(ripple(rng, count, 0.55), -2, 2) * rng.uniform(0.12, 0.22)
    return np.asarray(taper * np.exp(variation), np.float64)
