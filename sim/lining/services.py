"""Cables and pipes along the tunnel, with their brackets and ties."""

import math
from dataclasses import dataclass, replace

from numpy.random import Generator

from sim.lining.chance import either_sign, log_uniform
from sim.lining.marks import ENDLESS_M, Cable, Mark, Plate
from sim.lining.profile import Knot, Profile
from sim.lining.region import Region


@dataclass(frozen=True)
class Route:
    """Cables side by side. `behind` and `in_front` are the hardware of the support at `along` zero."""

    cables: tuple[Cable, ...]
    behind: tuple[Plate, ...]
    in_front: tuple[Plate, ...]

    def fittings(self, region: Region) -> list[Mark]:
        across = replace(region, along_m=0, half_round_m=region.half_round_m + 0.1)
        if not any(cable.touches(across) for cable in self.cables):
            return []
        span_m = self.cables[0].span_m
        supports_m = [step * span_m for step in region.steps(span_m, span_m)]
        seen_from = {at_m: replace(region, along_m=region.along_m - at_m) for at_m in supports_m}

        def repeat(marks: tuple[Mark, ...], places_m: list[float]) -> list[Mark]:
            near = ((mark, at_m) for at_m in places_m for mark in marks if mark.touches(seen_from[at_m]))
            return [replace(mark, along_m=mark.along_m + at_m) for mark, at_m in near]

        # Measuring from a support nearby keeps single precision good however long the tunnel.
        cables = repeat(self.cables, supports_m[:1])
        return repeat(self.behind, supports_m) + cables + repeat(self.in_front, supports_m)


def lay_routes(rng: Generator, radius_m: float, ring_m: float) -> list[Route]:
    """A rack of cables on each wall, a pipe low on one of them, and a thin cable or two higher up."""
    side = either_sign(rng)

    def route(low_deg: float, high_deg: float, diameters_mm: list[float], sag_m: float) -> Route:
        round_m = side * math.radians(rng.uniform(low_deg, high_deg)) * radius_m
        return lay_route(rng, round_m, diameters_mm, sag_m, ring_m)

    def rack() -> list[float]:
        return [log_uniform(rng, 14, 48) for _ in range(rng.integers(2, 5))]

    return [
        route(60, 90, rack(), rng.uniform(0.004, 0.025)),
        route(-100, -65, rack(), rng.uniform(0.004, 0.025)),
        route(110, 122, [rng.uniform(55, 95)], 0),
        route(-50, -25, [rng.uniform(18, 40)], rng.uniform(0, 0.015)),
        route(8, 45, [rng.uniform(6, 12)], rng.uniform(0.01, 0.04)),
    ]


def lay_route(rng: Generator, round_m: float, diameters_mm: list[float], sag_m: float, span_m: float) -> Route:
    """Cables from `round_m` downwards."""
    down = math.copysign(1, round_m)
    support_m, shadow_side = rng.uniform(0.25, 0.75) * span_m, either_sign(rng)
    steel, tie = _metal(rng.uniform(0.3, 1.2), 9), _metal(float(rng.choice([0.1, 1.3])), 1.5)
    cables: list[Cable] = []
    in_front: list[Plate] = []
    at_m = round_m
    for diameter_mm in diameters_mm:
        radius_m = diameter_mm / 2000
        at_m += down * radius_m
        cable = Cable(
            along_m=support_m,
            round_m=at_m,
            half_length_m=ENDLESS_M,
            half_width_m=radius_m,
            profile=_cylinder(rng, diameter_mm / 2, shadow_side),
            span_m=span_m,
            sag_m=down * sag_m * rng.uniform(0.5, 1.2),
        )
        cables.append(cable)
        in_front.append(_strap(support_m, at_m, 0.011, radius_m + 0.005, steel))
        in_front.append(_strap(support_m + span_m / 2, at_m + cable.sag_m, 0.0025, radius_m + 0.001, tie))
        at_m += down * (radius_m + rng.uniform(0.03, 0.07))
    ends_m = round_m - down * 0.045, cables[-1].round_m + down * (cables[-1].half_width_m + 0.045)
    rail = _strap(support_m, sum(ends_m) / 2, 0.019, abs(ends_m[1] - ends_m[0]) / 2, _metal(rng.uniform(0.25, 0.9), 14))
    screws = [
        replace(_strap(support_m, end_m + inwards * 0.018, 0.008, 0.008, steel), corner_m=0.007)
        for end_m, inwards in zip(ends_m, (down, -down), strict=True)
    ]
    return Route(tuple(cables), (rail, *screws), tuple(in_front))


def _strap(along_m: float, round_m: float, half_along_m: float, half_round_m: float, metal: Profile) -> Plate:
    return Plate(
        along_m=along_m,
        round_m=round_m,
        half_length_m=half_along_m,
        half_width_m=half_round_m,
        corner_m=0.002,
        profile=metal,
    )


def _metal(tone: float, shadow_mm: float) -> Profile:
    return Profile.of((-4, 0, tone), (-1.5, 0, tone * 1.2), (0, 0, tone * 0.5), (0.3, 0.45), (shadow_mm, 1))


def _cylinder(rng: Generator, radius_mm: float, shadow_side: int) -> Profile:
    """A lit cylinder with a highlight, and the shadow of a flash that is not quite at the lens."""
    tone = log_uniform(rng, 0.1, 0.3) if rng.random() < 0.7 else rng.uniform(0.5, 1.25)
    gloss, glint = rng.uniform(0.05, 0.5), rng.uniform(-0.4, 0.1)
    shade, shadow_mm = rng.uniform(0.5, 0.7), radius_mm * rng.uniform(0.3, 0.8) + 2
    knots = [Knot(-radius_mm - 10, 1), Knot(-radius_mm - 0.2, 0.78)]
    for step in range(25):
        x = -math.cos(math.pi * step / 24)
        lit = tone * (0.3 + 0.7 * math.sqrt(1 - x * x)) + gloss * math.exp(-(((x - glint) / 0.2) ** 2))
        knots.append(Knot(x * radius_mm, 0, lit))
    edge_mm = radius_mm + shadow_mm
    penumbra_mm = rng.uniform(1.5, 7)
    knots += [Knot(radius_mm + 0.2, shade * 0.8), Knot(edge_mm, shade), Knot(edge_mm + penumbra_mm, 0.93)]
    knots.append(Knot(edge_mm + 18, 1))
    return Profile(tuple(sorted(knot._replace(distance_mm=knot.distance_mm * shadow_side) for knot in knots)))
