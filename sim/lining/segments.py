"""What the moulds leave on the lining: joints, bolt pockets, grout holes and dimples."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from sim.lining.chance import log_uniform
from sim.lining.marks import ENDLESS_M, ROUND, Joint, Mark, Plate
from sim.lining.profile import Profile

BOLT_PITCH_M = 0.95


@dataclass(frozen=True)
class Segment:
    """One precast piece, about its centre."""

    ring: int
    index: int
    along_m: float
    round_m: float
    half_along_m: float
    half_round_m: float

    def somewhere(self, rng: Generator) -> tuple[float, float]:
        return (
            self.along_m + rng.uniform(-1, 1) * self.half_along_m,
            self.round_m + rng.uniform(-1, 1) * self.half_round_m,
        )


def disc(along_m: float, round_m: float, radius_m: float, profile: Profile) -> Plate:
    return Plate(
        along_m=along_m,
        round_m=round_m,
        half_length_m=radius_m,
        half_width_m=radius_m,
        corner_m=radius_m,
        profile=profile,
        gritty_m=0.00012,
    )


@dataclass(frozen=True)
class Mould:
    """The design that all of one tunnel's segments share."""

    joint_mm: float
    sealed: float
    pocket: Plate
    pocket_inset_m: float
    bolt: Profile
    grout_hole: Profile
    dimple: Profile
    dimple_pitch_m: float

    @staticmethod
    def choose(rng: Generator) -> Mould:
        half_width_m, floor = rng.uniform(0.042, 0.062), rng.uniform(0.5, 0.8)
        wall, lip, steel = floor * rng.uniform(0.5, 0.8), rng.uniform(0.9, 1.2), rng.uniform(0.25, 0.8)
        nosed = rng.random() < 0.65
        pocket = Plate(
            along_m=0,
            round_m=0,
            half_length_m=rng.uniform(0.07, 0.1),
            half_width_m=half_width_m,
            corner_m=0.01,
            nose_m=half_width_m * (0.55 if nosed else 0.05),
            taper=rng.uniform(0.15, 0.35) if nosed else 0.05,
            ramp=rng.uniform(0.25, 0.5),
            ragged_m=0.0005,
            gritty_m=0.0002,
            profile=Profile.of(
                (-40, floor * 1.1), (-22, floor), (-13, wall * 1.2), (-10, wall * 0.8), (-8, wall * 1.2),
                (-2, wall * 1.35), (0.5, 0.75), (2.5, lip * 0.93), (6, 0.86), (28, 1),
            ).solid(),
        )  # fmt: skip
        bolt = Profile.of(
            (-28, 0, steel * 1.15), (-20, 0, steel * 0.9), (-18, 0, steel * 0.3), (-16, 0, steel),
            (-11, 0, steel * 0.8), (-9, 0, 0.08), (-6.5, 0, steel * 0.55), (-1.5, 0, steel * 0.75),
            (0, 0, 0.08), (1.5, 0.35), (9, 1),
        )  # fmt: skip
        grout_hole = Profile.of(
            (-30, 0, steel), (-24, 0, steel * 1.2), (-22, 0, 0.15), (-17, 0, steel * 0.7),
            (-8, 0, steel * 0.8), (-6, 0.2), (-2, 0.45), (0, 0.7), (2, lip * 0.9), (18, 1),
        )  # fmt: skip
        return Mould(
            joint_mm=log_uniform(rng, 12, 32),
            sealed=rng.uniform(0, 0.6),
            pocket=pocket,
            pocket_inset_m=rng.uniform(0.19, 0.25),
            bolt=bolt,
            grout_hole=grout_hole.solid(),
            dimple=Profile.of((-6, 1.0), (-4, 0.8), (-2, 0.5), (0, 0.75), (3, 1)),
            dimple_pitch_m=rng.uniform(0.28, 0.4) if rng.random() < 0.5 else math.inf,
        )

    def joint(self, rng: Generator, along_m: float, round_m: float, half_length_m: float = ENDLESS_M) -> Joint:
        """A chamfered groove, open or filled with sealant. An endless one runs round the ring."""
        half_mm = self.joint_mm / 2 * rng.uniform(0.85, 1.15)
        gap_mm = half_mm * rng.uniform(0.08, 0.55)
        chamfer, dirt = rng.uniform(0.4, 0.85), rng.uniform(0.72, 0.97)
        if rng.random() < self.sealed:
            sealant = log_uniform(rng, 0.12, 0.9)
            middle = [(-half_mm, 0.1, sealant), (-2.5, 0.1, sealant * 0.8), (-1.5, 0.3, 0.0)]
        else:
            middle = [
                (gap_mm - half_mm, 0.08, 0.0),
                (gap_mm - half_mm + 1, chamfer * 0.6, 0.0),
                (-2, chamfer, 0.0),
            ]
        edge = (
            (-0.5, chamfer * 0.75),
            (0.7, dirt * rng.uniform(0.9, 1.25)),
            (3, dirt),
            (rng.uniform(15, 40), 1),
        )
        return Joint(
            along_m=along_m,
            round_m=round_m,
            half_length_m=half_length_m,
            half_width_m=half_mm / 1000,
            angle=ROUND if half_length_m >= ENDLESS_M else 0.0,
            profile=Profile.of(*middle, *edge).solid(),
            ragged_m=log_uniform(rng, 0.0001, 0.0007),
            gritty_m=log_uniform(rng, 0.00005, 0.00025),
        )

    def fittings(self, rng: Generator, segment: Segment) -> list[Mark]:
        """The joint on the segment's anticlockwise side, its bolts and its grout hole."""
        along_m, round_m = segment.along_m, segment.round_m
        marks: list[Mark] = [
            self.joint(rng, along_m, round_m - segment.half_round_m, segment.half_along_m),
            disc(along_m, round_m, 0.036, self.grout_hole),
        ]
        inset_along_m = segment.half_along_m - self.pocket_inset_m
        inset_round_m = segment.half_round_m - self.pocket_inset_m
        if min(inset_along_m, inset_round_m) < self.pocket.half_length_m:
            return marks
        bolts = max(1, round(2 * segment.half_round_m / BOLT_PITCH_M))
        for side in (-1, 1):
            for bolt in range(bolts):
                aside_m = ((2 * bolt + 1) / bolts - 1) * segment.half_round_m
                marks += self._bolt(rng, along_m + side * inset_along_m, round_m + aside_m, (1 + side) * ROUND)
            for ahead_m in (-0.4 * segment.half_along_m, 0.4 * segment.half_along_m):
                marks += self._bolt(rng, along_m + ahead_m, round_m + side * inset_round_m, -side * ROUND)
        return marks

    def dimples(self, segment: Segment) -> list[Mark]:
        """The drilling guides that some moulds have."""
        rows, columns = (
            int(2 * half_m / self.dimple_pitch_m) for half_m in (segment.half_along_m, segment.half_round_m)
        )
        ahead, aside = (((np.arange(n) - (n - 1) / 2) * self.dimple_pitch_m).tolist() for n in (rows, columns))
        return [disc(segment.along_m + a, segment.round_m + b, 0.008, self.dimple) for a in ahead for b in aside]

    def _bolt(self, rng: Generator, along_m: float, round_m: float, angle: float) -> list[Mark]:
        back_m = self.pocket.half_length_m - 0.042 - rng.uniform(0, 0.006)
        head = disc(along_m - back_m * math.cos(angle), round_m - back_m * math.sin(angle), 0.028, self.bolt)
        return [
            replace(self.pocket, along_m=along_m, round_m=round_m, angle=angle),
            replace(head, angle=rng.uniform(0, math.tau), corner_m=rng.uniform(0.02, 0.028), ramp=0.4),
        ]
