"""How a mark shades the lining, as a function of the distance from its edge."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from sim.lining.canvas import BLUR_PX, Field, Patch

STEPS_PER_PX = 4
PADDING_STEPS = 10


class Knot(NamedTuple):
    """At `distance_mm`, negative inside, a pixel becomes `keep` times what it was, plus `add`."""

    distance_mm: float
    keep: float
    add: float = 0.0


@dataclass(frozen=True, slots=True)
class Profile:
    """Straight lines between knots, which are in order of distance."""

    knots: tuple[Knot, ...]

    @staticmethod
    def of(*knots: tuple[float, float] | tuple[float, float, float]) -> Profile:
        return Profile(tuple(Knot(*knot) for knot in knots))

    def solid(self) -> Profile:
        """The same shading, but nothing that was painted before shows through the inside."""
        return Profile(
            tuple(Knot(at, 0, keep + add) if at < 0 else Knot(at, keep, add) for at, keep, add in self.knots)
        )

    @property
    def reach_m(self) -> float:
        return self.knots[-1].distance_mm / 1000

    def paint(self, patch: Patch, distance_m: Field) -> None:
        table = _tabulate(self, patch.m_per_px)
        steps = (distance_m * table.steps_per_m + table.zero_step).astype(np.intp)
        image = patch.image
        image *= table.keep.take(steps, mode="clip")
        if table.add is not None:
            dust = cv2.addWeighted(patch.grain, 0.035, patch.mottle, 0.08, 1)
            image += table.add.take(steps, mode="clip") * dust


@dataclass(frozen=True, slots=True)
class _Table:
    steps_per_m: float
    zero_step: float
    keep: Field
    add: Field | None


@lru_cache(maxsize=256)
def _tabulate(profile: Profile, m_per_px: float) -> _Table:
    """The lens's blur goes into the table, which spares blurring the frame."""
    distances_mm, keep, add = np.array(profile.knots).T
    steps_per_m = STEPS_PER_PX / m_per_px
    knots = distances_mm / 1000 * steps_per_m
    steps = np.arange(knots[0] - PADDING_STEPS, knots[-1] + PADDING_STEPS + 1)
    sharp = np.array([np.interp(steps, knots, keep), np.interp(steps, knots, add)], np.float32)
    size = (2 * PADDING_STEPS - 3, 1)
    blurred = np.asarray(cv2.GaussianBlur(sharp, size, BLUR_PX * STEPS_PER_PX), np.float32)
    return _Table(steps_per_m, 0.5 - float(steps[0]), blurred[0], blurred[1] if add.any() else None)
