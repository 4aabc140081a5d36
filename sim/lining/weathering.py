"""What water and wear do to the surface: stains, drips, chips, seepage and spalling."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sim.lining.chance import log_uniform, ripple
from sim.lining.marks import ROUND, Blot, Mark
from sim.lining.profile import Profile

EDGE_POINTS = 1024


def _blot(
    rng: Generator, along_m: float, round_m: float, half_width_m: float, stretch: float, profile: Profile
) -> Blot:
    radii = np.exp(ripple(rng, EDGE_POINTS, 1.8) * rng.uniform(0.12, 0.24))
    return Blot(
        along_m=along_m,
        round_m=round_m,
        half_length_m=half_width_m * stretch,
        half_width_m=half_width_m,
        angle=ROUND,
        profile=profile,
        radii=(radii / radii.max()).astype(np.float32),
    )


def stain(rng: Generator, along_m: float, round_m: float) -> list[Mark]:
    """Soot, grease or a smear of mortar, too faint and dry to be seepage."""
    size_m = log_uniform(rng, 0.015, 0.1)
    soft_mm = size_m * log_uniform(rng, 30, 400)
    profile = Profile.of((-soft_mm, 1 + rng.choice([-1, -1, 1]) * rng.uniform(0.07, 0.22)), (soft_mm, 1))
    blot = _blot(rng, along_m, round_m, size_m, rng.uniform(1, 2.5), profile)
    return [replace(blot, angle=rng.normal(ROUND, 0.7), ragged_m=size_m * 0.12, gritty_m=size_m * 0.03)]


def scuff(rng: Generator, along_m: float, round_m: float) -> list[Mark]:
    """Speckles of salt or dirt, which catch only on the high points of the surface."""
    size_m = log_uniform(rng, 0.012, 0.05)
    profile = Profile.of((-size_m * 900, float(rng.choice([0.6, 1.4, 1.6]))), (-size_m * 250, 1))
    blot = _blot(rng, along_m, round_m, size_m, rng.uniform(1.5, 4), profile)
    return [replace(blot, angle=rng.uniform(0, math.pi), ragged_m=size_m * 0.22, gritty_m=size_m * 0.2)]


def drips(rng: Generator, along_m: float, round_m: float) -> list[Mark]:
    """Dry streaks down the wall."""
    tone = float(rng.choice([rng.uniform(0.65, 0.88), rng.uniform(1.12, 1.4)]))
    marks: list[Mark] = []
    for _ in range(rng.integers(1, 5)):
        width_m, length_m = log_uniform(rng, 0.002, 0.009), rng.uniform(0.06, 0.3)
        profile = Profile.of((-width_m * 700, tone), (0, 1))
        blot = _blot(rng, along_m + rng.normal(0, 0.03), round_m, width_m, length_m / width_m, profile)
        marks.append(replace(blot, ragged_m=width_m * 0.12, gritty_m=width_m * 0.06))
    return marks


def chip(rng: Generator, along_m: float, round_m: float) -> list[Mark]:
    """A blowhole, or a flake off the edge of a joint, too small to report."""
    size_m, tone = log_uniform(rng, 0.003, 0.014), rng.uniform(0.45, 0.9)
    profile = Profile.of((-3, tone), (-0.8, tone * 0.65), (0.3, 1.08), (2, 1))
    blot = _blot(rng, along_m, round_m, size_m, rng.uniform(1, 2.2), profile)
    return [replace(blot, angle=rng.uniform(0, math.pi), ragged_m=size_m * 0.1, gritty_m=0.0003)]


def seepage(rng: Generator, along_m: float, round_m: float) -> list[Blot]:
    """A wet patch drawn out down the wall, then the darker and the limy runs inside it."""
    size_m, wet, salt = rng.uniform(0.06, 0.16), rng.uniform(0.42, 0.62), rng.uniform(0.95, 1.22)
    profile = Profile.of((-45, wet * 0.85), (-8, wet), (-2, wet * 1.05), (2, 0.92), (6, salt), (16, 1))
    patch = _blot(rng, along_m, round_m, size_m, rng.uniform(1.8, 3.4), profile)
    blots = [replace(patch, ragged_m=0.004, gritty_m=0.0006)]
    for _ in range(rng.integers(2, 6)):
        width_m = size_m * rng.uniform(0.05, 0.2)
        run = Profile.of((-width_m * 500, float(rng.choice([0.65, 0.75, 1.6]))), (0, 1))
        stretch = patch.half_length_m * rng.uniform(0.35, 0.6) / width_m
        blot = _blot(rng, along_m + size_m * rng.uniform(-0.35, 0.35), round_m, width_m, stretch, run)
        blots.append(replace(blot, ragged_m=width_m * 0.2, gritty_m=width_m * 0.06))
    return blots


def spalling(rng: Generator, along_m: float, round_m: float) -> list[Blot]:
    """A crater with a shadowed rim, then its lumpy floor and the stones exposed in it."""
    size_m, floor = rng.uniform(0.045, 0.11), rng.uniform(0.6, 0.85)
    profile = Profile.of((-25, floor), (-8, floor * 0.85), (-2, floor * 0.55), (0, 0.8), (1.5, 1.12), (7, 1))
    crater = _blot(rng, along_m, round_m, size_m, rng.uniform(1, 1.8), profile)
    crater = replace(crater, angle=rng.normal(ROUND, 0.5), ragged_m=0.0025, gritty_m=0.0005)
    lumps = Profile.of((-size_m * 900, 1.3), (-size_m * 650, 0.7), (-size_m * 450, 1.25), (-size_m * 300, 1))
    blots = [crater, replace(crater, profile=lumps, ragged_m=size_m * 0.12, gritty_m=size_m * 0.07)]
    outline, centre = crater.outline(), np.array([along_m, round_m])
    for _ in range(round(size_m * 450)):
        place = centre + (outline[rng.integers(len(outline))] - centre) * 0.85 * math.sqrt(rng.random())
        tone = log_uniform(rng, 0.55, 1.5)
        stone = Profile.of((-2, tone), (-0.3, tone * 0.9), (0.6, 0.72), (3, 1))
        blot = _blot(rng, float(place[0]), float(place[1]), log_uniform(rng, 0.003, 0.01), rng.uniform(1, 2), stone)
        blots.append(replace(blot, angle=rng.uniform(0, math.pi), gritty_m=0.0004))
    return blots
