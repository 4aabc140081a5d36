"""The map's scales: chainage and rings along it, and the clock round it."""

import math

import msgspec
import numpy as np

from calibration.notations import CHAIN_M, FOOT_M, YARD_M
from pipeline.track.survey import Survey

_UNIT_M = {"station": FOOT_M, "chains": CHAIN_M, "yards": YARD_M}
_MOST_RINGS = 400
_CLOCK_SAMPLES = 2000


class Tick(msgspec.Struct, frozen=True):
    at_m: float
    label: str


class Ring(msgspec.Struct, frozen=True):
    start_m: float
    end_m: float
    number: int | None


def chainage_ticks(survey: Survey, start_m: float, end_m: float, most: int) -> list[Tick]:
    """At round values as the line writes them, which past a chainage equation aren't round distances."""
    notation = survey.manifest.start.notation
    unit_m = _UNIT_M.get(notation.style, 1.0)
    least = max((end_m - start_m) / most, 0.01) / unit_m
    decade = 10.0 ** math.floor(math.log10(least))
    step_m = next(decade * each for each in (1, 2, 5, 10) if decade * each >= least) * unit_m
    ticks = {}
    for guess_m in np.arange(math.floor(start_m / step_m), math.ceil(end_m / step_m) + 1) * step_m:
        offsets_m = [0.0, *(each.ahead_m - each.at_m for each in notation.equations if each.at_m <= guess_m)]
        at_m = float(guess_m) - math.remainder(offsets_m[-1], step_m)
        ticks[survey.write(at_m)] = at_m
    return [Tick(at_m, label) for label, at_m in ticks.items()]


def rings(survey: Survey, start_m: float, end_m: float) -> list[Ring]:
    """Where there are too many to draw, only every so many."""
    first, last = np.searchsorted(survey.joints_m, [start_m, end_m]).tolist()
    joints = survey.joints_m[max(first - 1, 0) : last + 1].tolist()
    every = len(joints) // _MOST_RINGS + 1
    pairs = zip(joints[::every], joints[1::every], strict=False)
    return [Ring(start, end, survey.ring((start + end) / 2)) for start, end in pairs]


def clock_marks(survey: Survey, low_m: float, high_m: float) -> list[Tick]:
    """Every five minutes of the hour hand. Flat images have no clock."""
    if survey.manifest.mm_per_px:
        return []
    places_m = np.linspace(low_m, high_m, _CLOCK_SAMPLES)
    minutes = np.unwrap([survey.manifest.config.tunnel.clock(each) * 60 for each in places_m.tolist()], period=720)
    marks = range(math.ceil(minutes[0] / 5) * 5, math.floor(minutes[-1]) + 1, 5)
    return [
        Tick(float(np.interp(mark, minutes, places_m)), f"{mark // 60 % 12 or 12}:{mark % 60:02}") for mark in marks
    ]
