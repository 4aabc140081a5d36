"""One tunnel without its cracks, made up segment by segment as it is looked at."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from calibration.tunnel import Tunnel
from sim.lining import markings, weathering
from sim.lining.canvas import Canvas
from sim.lining.chance import Dice, Topic, Values, either_sign
from sim.lining.defects import DEFECT_LIMIT_DEG, Defect, Kind
from sim.lining.marks import Blot, Mark
from sim.lining.region import Region, steps
from sim.lining.scene import Scene
from sim.lining.segments import Mould, Segment
from sim.lining.services import lay_routes
from sim.lining.strokes import Ribbon, Stroke
from sim.lining.texture import Concrete

type Maker[T] = Callable[[Generator, float, float], Sequence[T]]

# How many of each there are on a square metre.
STAINS = {weathering.stain: 0.9, weathering.scuff: 0.5, weathering.drips: 0.4, weathering.chip: 1.0}
INK = {markings.pen_mark: 0.45, markings.stencil: 0.25, markings.scratches: 0.6, markings.formwork_line: 0.2}
THREADS = {markings.cobweb: 0.25, markings.wire: 0.1}

# How many of each there are on a ring.
DAMAGE: tuple[tuple[Kind, Maker[Blot], float], ...] = (
    ("seepage", weathering.seepage, 0.7),
    ("spalling", weathering.spalling, 0.55),
)

# How far things can stick out of the segment or ring that they belong to.
CLUTTER_REACH_M = 0.6
DAMAGE_REACH_M = 0.3
FITTING_REACH_M = 0.08

CACHED_RINGS = 8


@dataclass(frozen=True)
class Ring:
    segments: list[Segment]
    tones: Values
    joint: Mark


@dataclass(frozen=True)
class Damage:
    defects: list[Defect]
    scene: Scene


@dataclass(frozen=True)
class Clutter:
    """`lookalikes` are the scene's lines, with the strokes of each pen mark, wire or cobweb together."""

    lookalikes: list[Sequence[Stroke]]
    scene: Scene


class Scenery:
    def __init__(self, tunnel: Tunnel, dice: Dice, roughness: float = 1.0) -> None:
        self.tunnel = tunnel
        self.dice = dice
        self.defect_limit_m = math.radians(DEFECT_LIMIT_DEG) * tunnel.radius_m
        rng = dice.rng(Topic.LOOK)
        self.grey_level = rng.uniform(115, 160)
        self._concrete = Concrete.choose(rng, tunnel.circumference_m, roughness)
        self._mould = Mould.choose(rng)
        self._routes = lay_routes(rng, tunnel.radius_m, tunnel.ring_m)
        self._stagger = rng.uniform(0.15, 0.35)
        self._ring = lru_cache(CACHED_RINGS)(self._build_ring)
        self._damage = lru_cache(CACHED_RINGS)(self._damage_ring)
        self._fittings = lru_cache(CACHED_RINGS * tunnel.segments)(self._fit_segment)
        self._clutter = lru_cache(CACHED_RINGS * tunnel.segments)(self._clutter_segment)

    def fittings(self, region: Region) -> list[Mark]:
        """Whatever can hide a crack in `region`, from the back to the front."""
        marks = [mark for segment in self._segments(region, FITTING_REACH_M) for mark in self._fittings(segment)]
        marks += [self._ring(ring).joint for ring in region.steps(self.tunnel.ring_m, FITTING_REACH_M)]
        marks += [mark for route in self._routes for mark in route.fittings(region)]
        return [mark for mark in marks if mark.touches(region)]

    def scene(self, region: Region) -> Scene:
        scenes = [self._clutter(segment).scene for segment in self._segments(region, CLUTTER_REACH_M)]
        scenes += [self._damage(ring).scene for ring in region.steps(self.tunnel.ring_m, DAMAGE_REACH_M)]
        return Scene.gather([*scenes, Scene(fittings=self.fittings(region))], region)

    def lookalikes(self, region: Region) -> list[Sequence[Stroke]]:
        """Those in and near `region`."""
        segments = self._segments(region, CLUTTER_REACH_M)
        return [each for segment in segments for each in self._clutter(segment).lookalikes]

    def damage(self, start_m: float, end_m: float) -> list[Defect]:
        """The seepage and spalling on and near a stretch."""
        rings = steps(start_m, end_m, self.tunnel.ring_m, DAMAGE_REACH_M)
        return [defect for ring in rings for defect in self._damage(ring).defects]

    def paint_concrete(self, canvas: Canvas) -> None:
        """Each segment was cast from its own batch, and has its own tone."""
        tone = np.ones_like(canvas.along)
        numbers = np.floor(canvas.along / self.tunnel.ring_m)
        for number in canvas.region.steps(self.tunnel.ring_m, 0):
            ring, here = self._ring(number), numbers == number
            first = ring.segments[0]
            index = np.rint((canvas.round[here] - first.round_m) / (2 * first.half_round_m)).astype(int)
            tone[here] = ring.tones[index % len(ring.tones)]
        self._concrete.paint(canvas, tone)

    def _segments(self, region: Region, reach_m: float) -> list[Segment]:
        return [
            each
            for ring in region.steps(self.tunnel.ring_m, reach_m)
            for each in self._ring(ring).segments
            if region.touches(each.along_m, each.round_m, each.half_along_m + reach_m, each.half_round_m + reach_m)
        ]

    def _build_ring(self, ring: int) -> Ring:
        rng, count, ring_m = self.dice.rng(Topic.RING, ring), self.tunnel.segments, self.tunnel.ring_m
        arc_m = self.tunnel.circumference_m / count
        # Alternate rings are turned opposite ways, so that their joints are staggered.
        first_m = (self._stagger if ring % 2 else -self._stagger) * arc_m
        places_m = [math.remainder(first_m + index * arc_m, count * arc_m) for index in range(count)]
        segments = [
            Segment(ring, index, (ring + 0.5) * ring_m, round_m, ring_m / 2, arc_m / 2)
            for index, round_m in enumerate(places_m)
        ]
        return Ring(segments, np.exp(rng.normal(0, 0.055, count)), self._mould.joint(rng, ring * ring_m, 0))

    def _fit_segment(self, segment: Segment) -> list[Mark]:
        return self._mould.fittings(self.dice.rng(Topic.SEGMENT, segment.ring, segment.index), segment)

    def _clutter_segment(self, segment: Segment) -> Clutter:
        rng = self.dice.rng(Topic.CLUTTER, segment.ring, segment.index)
        area_m2 = 4 * segment.half_along_m * segment.half_round_m

        def scatter[T](make: Maker[T], per_m2: float) -> list[Sequence[T]]:
            count = rng.poisson(per_m2 * area_m2)
            return [make(rng, *segment.somewhere(rng)) for _ in range(count)]

        stains = self._mould.dimples(segment)
        stains += [mark for make, per_m2 in STAINS.items() for each in scatter(make, per_m2) for mark in each]
        for _ in range(rng.poisson(5)):
            edge_m = segment.along_m + either_sign(rng) * (segment.half_along_m - self._mould.joint_mm / 2000)
            stains += weathering.chip(rng, edge_m, segment.somewhere(rng)[1])
        ink, threads = (
            [each for make, per_m2 in table.items() for each in scatter(make, per_m2)] for table in (INK, THREADS)
        )
        under, over = (Ribbon.of([stroke for each in lines for stroke in each]) for lines in (ink, threads))
        return Clutter(ink + threads, Scene(stains=stains, ink=under, threads=over))

    def _damage_ring(self, ring: int) -> Damage:
        """Water comes in, and concrete breaks off, mostly at the joints."""
        rng = self.dice.rng(Topic.DAMAGE, ring)
        defects: list[Defect] = []
        marks: list[Mark] = []
        for kind, make, chance in DAMAGE:
            if rng.random() < chance:
                along_m = (
                    ring + (rng.uniform(0, 0.03) if rng.random() < 0.6 else rng.uniform(0.2, 0.7))
                ) * self.tunnel.ring_m
                blots = make(rng, along_m, rng.uniform(-1, 1) * max(self.defect_limit_m - 0.6, 0))
                defects.append(Defect(kind, [blots[0].outline()]))
                marks += blots
        return Damage(defects, Scene(stains=marks))
