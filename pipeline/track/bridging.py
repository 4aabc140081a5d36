"""The distance across frames that should overlap and don't, as after a dead encoder or heavy slip.

The ring joints give it but for whole rings. The clock chooses among those, and markers have the last word.
"""

import math
from collections.abc import Iterator

import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.track.joints import Rhythm, Sightings

_BESIDE_STEPS = 3  # the speed is taken over this many on each side
_STEADY = 0.15
_MOSTLY_MATCHED = 0.85
# The clock says nothing if the vehicle halted. In the time of the first distance it can't have; in that of the second
# it may well have, for the crew to mend the encoder.
_NO_HALT_M, _LIKELY_HALT_M = 2.5, 15.0
_FURTHEST_M = 200.0
_DOUBT = 0.7  # of what could be missing, so that the 90% bound holds all of it
_ON_TIME, _TIMED_DOUBT = 0.1, 0.28  # of a ring
_AROUND_STEPS = 10
_CLOCK_AGREES = 0.25


class Break(msgspec.Struct, frozen=True):
    """For each step of a stretch: `added_m`, and its share of whatever more is missing.

    `doubt_m` is the standard deviation of that. With `ring_m`, it can only be whole rings of that width.
    """

    added_m: Points
    shares: Points
    doubt_m: float
    ring_m: float | None
    timed: bool = False  # the clock confirms what the joints say


class Bridger:
    def __init__(
        self,
        steps_m: Points,
        times_s: Points,
        checked: NDArray[np.bool_],
        broken: NDArray[np.bool_],
        reach_m: float,
        joints: Sightings,
        rhythm: Rhythm | None,
    ) -> None:
        self._steps_m, self._broken, self._joints, self._rhythm = steps_m, broken, joints, rhythm
        self._spans_s = _spans_s(times_s)
        self._forward = np.flatnonzero(checked & (steps_m > 0))
        self._least_m = np.where(broken, np.maximum(reach_m - steps_m, 1e-3), 0)
        self._mostly_matched = checked.sum() >= _MOSTLY_MATCHED * (checked | broken).sum()

    def bridge(self, steps: slice, slipping: bool) -> Break | None:
        """None if no frames are apart there or, unless others show the wheel `slipping`, there was no time to be."""
        broken, least_m = self._broken[steps], self._least_m[steps]
        if not (broken.any() and len(self._forward)):
            return None
        speeds = self._speeds(steps)
        by_clock_m = (max(speeds) * self._spans_s[steps] - self._steps_m[steps]).clip(least_m / 4, _FURTHEST_M) * broken
        steady = len(speeds) == 2 and min(speeds) >= (1 - _STEADY) * max(speeds)
        if not slipping and (by_clock_m.sum() < least_m.sum() / 2 or not (steady or self._mostly_matched)):
            return None
        shares, doubt_m = by_clock_m / by_clock_m.sum(), _DOUBT * float(max(by_clock_m.sum(), least_m.sum()))
        rolling, rhythm = steady and by_clock_m.max() <= _LIKELY_HALT_M, self._rhythm
        likely_m, guessed_m = by_clock_m if rolling else least_m, self._steps_m.copy()
        guessed_m[steps] += likely_m
        joints = self._joints.in_step(guessed_m.cumsum(), rhythm) if rhythm else self._joints
        gaps_m = joints.gaps_m(self._steps_m.cumsum())
        gaps = np.searchsorted(joints.triggers, np.arange(steps.start, steps.stop)) - 1
        if not rhythm or gaps[broken].min() < 0 or gaps[broken].max() >= len(gaps_m):
            return Break(0 * shares, shares, doubt_m, None)
        added_m = _by_joints(np.where(broken, gaps, -1), gaps_m, likely_m, least_m, rhythm)
        on_time = rolling and np.abs(added_m - by_clock_m).max() <= _ON_TIME * rhythm.pitch_m
        if not on_time and (np.abs(rhythm.misses_m(gaps_m[gaps[broken]])) <= rhythm.slack_m).all():
            added_m *= 0  # Nothing but the missing overlap is against the wheel.
        if on_time and by_clock_m.max() <= _NO_HALT_M:
            return Break(added_m, shares, _TIMED_DOUBT * rhythm.pitch_m, rhythm.pitch_m, timed=True)
        return Break(added_m, shares, max(doubt_m, _DOUBT * max(float(added_m.sum()), rhythm.pitch_m)), rhythm.pitch_m)

    def _speeds(self, steps: slice) -> list[float]:
        """Just before the stretch and just after it."""
        first, last = np.searchsorted(self._forward, (steps.start, steps.stop)).tolist()
        sides = self._forward[max(first - _BESIDE_STEPS, 0) : first], self._forward[last : last + _BESIDE_STEPS]
        sides_taken = [side for side in sides if len(side)] or [self._forward[first:last]]
        return [float(np.median(self._steps_m[side] / self._spans_s[side])) for side in sides_taken]


def _by_joints(gaps: NDArray[np.intp], gaps_m: Points, likely_m: Points, least_m: Points, rhythm: Rhythm) -> Points:
    """What makes each gap between joints whole rings. `gaps` has the one that each broken step is in."""
    added_m = np.zeros(len(gaps))
    for gap in np.unique(gaps[gaps >= 0]):
        within = gaps == gap
        part_m, wanted_m = -gaps_m[gap] % rhythm.pitch_m, likely_m[within].sum()
        fewest = math.ceil((least_m[within].sum() / 2 - rhythm.slack_m - part_m) / rhythm.pitch_m)
        rings = max(round((wanted_m - part_m) / rhythm.pitch_m), fewest)
        added_m[within] = (part_m + rings * rhythm.pitch_m) * likely_m[within] / wanted_m
    return added_m


def unseen_slips(
    steps_m: Points, times_s: Points, checked: NDArray[np.bool_], joints: Sightings, gaps_m: Points, rhythm: Rhythm
) -> Iterator[tuple[slice, float, Points]]:
    """Where the images say nothing and the joints are out of step: the steps, the distance, and what to add to each.

    An odd ring looks just the same, so nothing is added unless the steps also took that much longer or shorter.
    """
    spans_s = _spans_s(times_s)
    for gap in np.flatnonzero(np.abs(rhythm.misses_m(gaps_m)) > rhythm.slack_m).tolist():
        steps = slice(int(joints.triggers[gap]) + 1, int(joints.triggers[gap + 1]) + 1)
        if checked[steps].all() or (steps_m[steps] < 0).any():
            continue
        around = slice(max(steps.start - _AROUND_STEPS, 1), steps.stop + _AROUND_STEPS)
        speed = np.median(steps_m[around] / spans_s[around])
        by_clock_m = (speed * spans_s[steps] - steps_m[steps]) * ~checked[steps]
        wanted_m = float(by_clock_m.sum())
        missing_m = wanted_m - float(rhythm.misses_m(gaps_m[gap] + wanted_m))
        agrees = abs(missing_m - wanted_m) < _CLOCK_AGREES * min(abs(missing_m), rhythm.pitch_m / 2)
        if agrees and abs(wanted_m) <= _NO_HALT_M:
            yield steps, missing_m, by_clock_m * missing_m / wanted_m
        else:
            yield steps, -float(rhythm.misses_m(gaps_m[gap])), 0 * by_clock_m


def _spans_s(times_s: Points) -> Points:
    return np.maximum(np.diff(times_s, prepend=times_s[:1]), 1e-6)
