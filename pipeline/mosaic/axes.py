"""A map's scales, on the screen and on paper: chainage and rings along it, and the clock round it."""

import math
import re

import msgspec
import numpy as np

from calibration.notations import CHAIN_M, FOOT_M, YARD_M
from calibration.tunnel import clock_face
from pipeline.track.survey import Survey

_UNIT_M = {"station": FOOT_M, "chains": CHAIN_M, "yards": YARD_M}
_CLOSEST_M = 0.01
_CLOCK_SAMPLES = 2000


class Tick(msgspec.Struct, frozen=True):
    at_m: float
    label: str


class Ring(msgspec.Struct, frozen=True):
    start_m: float
    end_m: float
    number: int | None


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10 and so on, at any power of ten, that is no smaller."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least * (1 - 1e-9))


def chainage_ticks(survey: Survey, start_m: float, end_m: float, least_m: float) -> list[Tick]:
    """At round values as the line writes them, which in feet or past a chainage equation aren't round distances."""
    notation = survey.manifest.start.notation
    unit_m = _UNIT_M.get(notation.style, 1.0)
    step_m = round_step(max(least_m, _CLOSEST_M) / unit_m) * unit_m
    edges_m = [-math.inf, *(each.at_m for each in notation.equations), math.inf]
    places_m: list[float] = []
    for at, offset_m in enumerate([0.0, *(each.ahead_m - each.at_m for each in notation.equations)]):
        free_m = places_m[-1] + least_m if places_m else start_m
        low_m, high_m = max(free_m, edges_m[at]), min(end_m, edges_m[at + 1] - _CLOSEST_M)
        places_m += [each - offset_m for each in _multiples(low_m + offset_m, high_m + offset_m, step_m)]
    return [Tick(at_m, re.sub(r"\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)", r"\1", survey.write(at_m))) for at_m in places_m]


def clock_ticks(survey: Survey, left_m: float, right_m: float, minutes: int) -> list[Tick]:
    """Every so many minutes of the hour hand. Flat images have no clock."""
    if survey.manifest.mm_per_px:
        return []
    places_m = np.linspace(left_m, right_m, _CLOCK_SAMPLES)
    hours = np.unwrap(np.arctan2(*survey.manifest.config.tunnel.outline().points(places_m).T)) / math.tau * 12
    marks = _multiples(hours[0], hours[-1], minutes / 60)
    return [Tick(float(np.interp(mark, hours, places_m)), clock_face(mark % 12)) for mark in marks]


def round_ticks(survey: Survey, left_m: float, right_m: float, least_m: float) -> list[Tick]:
    """Hours of the clock or, for flat images, metres."""
    if survey.manifest.mm_per_px:
        return [Tick(at_m, f"{at_m:g} m") for at_m in _multiples(left_m, right_m, round_step(least_m))]
    hour_m = survey.manifest.config.tunnel.circumference_m / 12
    hours = next((each for each in (1, 2, 3) if each * hour_m >= least_m), 6)
    return clock_ticks(survey, left_m, right_m, 60 * hours)


def joints(survey: Survey, start_m: float, end_m: float) -> list[float]:
    first, last = np.searchsorted(survey.joints_m, [start_m, end_m])
    return [float(at_m) for at_m in survey.joints_m[first:last]]


def rings(survey: Survey, start_m: float, end_m: float, most: float = math.inf) -> list[Ring]:
    """Those that reach into the stretch or, where there are too many, every so many."""
    first, last = np.searchsorted(survey.joints_m, [start_m, end_m]).tolist()
    edges_m = survey.joints_m[max(first - 1, 0) : last + 1].tolist()
    every = int(len(edges_m) / most) + 1
    pairs = zip(edges_m[::every], edges_m[1::every], strict=False)
    return [Ring(start, end, survey.ring((start + end) / 2)) for start, end in pairs]


def ring_ticks(survey: Survey, start_m: float, end_m: float, least_m: float) -> list[Tick]:
    """At the middle of each ring, or of every second or fifth where they would crowd."""
    every = max(1, round(round_step(least_m / survey.manifest.config.tunnel.ring_m)))
    numbered = [ring for ring in rings(survey, start_m, end_m) if ring.number is not None and ring.number % every == 0]
    ticks = [Tick((ring.start_m + ring.end_m) / 2, f"R{ring.number}") for ring in numbered]
    return [tick for tick in ticks if start_m <= tick.at_m <= end_m]


def _multiples(start: float, end: float, step: float) -> list[float]:
    return [index * step for index in range(math.ceil(start / step - 1e-9), math.floor(end / step + 1e-9) + 1)]
