"""How a simulated vehicle moves: where it truly is at each trigger, and what its wheel has counted."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated

import msgspec
import numpy as np

from calibration.odometry import Wheel
from calibration.settings import NotNegative, Positive, Settings
from rig.config import RigConfig
from rig.events import Trigger
from rig.sync.pitch import Marks
from rig.sync.protocol import PITCH_ONE

_SPEED_M_S = 10 / 3.6  # only sets the timestamps
_HALT_S = 20.0


class Stretch(Settings, frozen=True):
    """Distances are true ones, from the start of the run."""

    at_m: NotNegative
    length_m: Positive

    def holds(self, ahead_m: float) -> bool:
        return self.at_m <= ahead_m < self.at_m + self.length_m


class Slip(Stretch, frozen=True):
    """The wheel misses this much of the distance. 100 is a dead encoder, and a spinning wheel is negative."""

    percent: Annotated[float, msgspec.Meta(ge=-100, le=100)]


class CameraGap(Stretch, frozen=True):
    camera: str


class Journey(Settings, frozen=True):
    """journey.toml. A reversal backs up `length_m` from `at_m`. The vehicle halts at each marker."""

    slips: tuple[Slip, ...] = msgspec.field(default=(), name="slip")
    reversals: tuple[Stretch, ...] = msgspec.field(default=(), name="reversal")
    gaps: tuple[CameraGap, ...] = msgspec.field(default=(), name="gap")
    markers_every_m: Annotated[float, msgspec.Meta(ge=1, le=1e9)] | None = None
    marker_error_m: NotNegative = 0.01


class Moment(msgspec.Struct, frozen=True):
    ahead_m: float
    count: float
    time_s: float


class Course:
    """A journey, driven. `ahead_m` has the true distance at each trigger, and `halts` a moment at each marker."""

    def __init__(self, journey: Journey, config: RigConfig, true_wheel: Wheel, length_m: float) -> None:
        self.halts: list[Moment] = []
        self._path = [Moment(0, 0, 0)]
        self._drive(journey, true_wheel, length_m)
        fired = self._by_time(config) if config.trigger.mode == "time" else self._by_distance(config)
        moments = [self._path[0], *(moment for moment in fired if round(length_m - moment.ahead_m, 4) > 0)]
        self.ahead_m = [moment.ahead_m for moment in moments]
        self.triggers = [Trigger(n, round(at.count), round(at.time_s * 1e9)) for n, at in enumerate(moments)]

    def _drive(self, journey: Journey, wheel: Wheel, length_m: float) -> None:
        every_m = journey.markers_every_m or math.inf
        markers_m = {every_m * (index + 1) for index in range(math.floor(length_m / every_m))}
        edges_m = {edge for slip in journey.slips for edge in (slip.at_m, slip.at_m + slip.length_m)}
        turns = {reversal.at_m: reversal.length_m for reversal in journey.reversals}

        def go(by_m: float, grip: float = 1.0, wait_s: float = 0.0) -> None:
            last, counts = self._path[-1], by_m * grip / wheel.m_per_count
            self._path.append(
                Moment(last.ahead_m + by_m, last.count + counts, last.time_s + abs(by_m) / _SPEED_M_S + wait_s)
            )

        places_m = sorted(place for place in {0, length_m, *markers_m, *edges_m, *turns} if place <= length_m)
        for from_m, to_m in pairwise(places_m):
            if from_m in turns:
                go(-turns[from_m])
                go(turns[from_m])
            go(to_m - from_m, math.prod(1 - slip.percent / 100 for slip in journey.slips if slip.holds(from_m)))
            if to_m in markers_m:
                go(0, wait_s=_HALT_S / 2)
                self.halts.append(self._path[-1])
                go(0, wait_s=_HALT_S / 2)

    def _by_distance(self, config: RigConfig) -> Iterator[Moment]:
        marks = Marks(max(round(config.trigger.pitch_m / config.wheel.m_per_count * PITCH_ONE), PITCH_ONE))
        count = 0
        for start, end in pairwise(self._path):
            while count + (step := marks.counts_to_go) <= math.floor(end.count):
                marks.move(step)
                count += step
                share = (count - start.count) / (end.count - start.count)
                ahead_m = start.ahead_m + share * (end.ahead_m - start.ahead_m)
                yield Moment(ahead_m, count, start.time_s + share * (end.time_s - start.time_s))
            marks.move(math.floor(end.count) - count)
            count = math.floor(end.count)

    def _by_time(self, config: RigConfig) -> Iterator[Moment]:
        """At the speed that takes the vehicle a pitch in each period."""
        ahead_m, counts, times_s = np.array([msgspec.structs.astuple(moment) for moment in self._path]).T
        step_s = config.trigger.pitch_m / _SPEED_M_S
        for at_s in np.arange(step_s, times_s[-1], step_s).tolist():
            yield Moment(float(np.interp(at_s, times_s, ahead_m)), float(np.interp(at_s, times_s, counts)), at_s)
