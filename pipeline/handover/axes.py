"""Where a map's ticks go, and what they say."""

import math
import re

import msgspec
import numpy as np

from pipeline.track.survey import Survey


class Tick(msgspec.Struct, frozen=True):
    at_m: float
    text: str


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10 and so on, at any power of ten, that is no smaller."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least * (1 - 1e-9))


def multiples(start: float, end: float, step: float) -> list[float]:
    return [index * step for index in range(math.ceil(start / step - 1e-9), math.floor(end / step + 1e-9) + 1)]


def chainage_ticks(survey: Survey, start_m: float, end_m: float, least_m: float) -> list[Tick]:
    places = multiples(start_m, end_m, round_step(least_m))
    return [Tick(at_m, re.sub(r"\.0+(?!\d)", "", survey.write(at_m))) for at_m in places]


def round_ticks(survey: Survey, left_m: float, right_m: float, least_m: float) -> list[Tick]:
    """Hours of the clock or, as flat images have no crown, metres."""
    if survey.manifest.mm_per_px:
        return [Tick(at_m, f"{at_m:g} m") for at_m in multiples(left_m, right_m, round_step(least_m))]
    tunnel = survey.manifest.config.tunnel
    hour_m = tunnel.circumference_m / 12
    hours = next((each for each in (1, 2, 3) if each * hour_m >= least_m), 6)
    return [Tick(at_m, f"{tunnel.clock(at_m):g}h") for at_m in multiples(left_m, right_m, hours * hour_m)]


def joints(survey: Survey, start_m: float, end_m: float) -> list[float]:
    first, last = np.searchsorted(survey.joints_m, [start_m, end_m])
    return [float(at_m) for at_m in survey.joints_m[first:last]]


def ring_ticks(survey: Survey, start_m: float, end_m: float, least_m: float) -> list[Tick]:
    """At the middle of each ring, or of every second or fifth where they would crowd."""
    every, edges = (
        max(1, round(round_step(least_m / survey.manifest.config.tunnel.ring_m))),
        joints(survey, start_m, end_m),
    )
    rings = [(at_m, survey.ring(at_m)) for at_m in np.add(edges[:-1], edges[1:]) / 2]
    return [Tick(float(at_m), f"R{ring}") for at_m, ring in rings if ring is not None and ring % every == 0]
