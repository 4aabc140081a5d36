"""Where the vehicle was at any moment, from an encoder's readings and a bound on its acceleration."""

import math
from bisect import bisect_left

import msgspec

from rig.config import RigConfig
from rig.events import Trigger
from rig.sync.timebase import Moment

MAX_SPEED_M_S = 35.0
_BASELINE_NS = 200_000_000


class Fix(msgspec.Struct, frozen=True):
    """A position, in counts of the rig's wheel. The true one is within `slack` of `count`."""

    count: float
    slack: float
    moment: Moment

    @classmethod
    def of(cls, trigger: Trigger) -> Fix:
        return cls(trigger.count, trigger.count_slack, Moment(trigger.time_ns, trigger.slack_ns))

    def as_trigger(self, number: int) -> Trigger:
        count = round(self.count)
        count_slack = math.ceil(self.slack + abs(count - self.count))
        return Trigger(number, count, self.moment.time_ns, count_slack, self.moment.slack_ns)


class Track:
    """A reading's `slack` is what outages have added so far: later readings share that error.

    It has at least the latest `kept` readings, and at most twice as many.
    """

    def __init__(self, config: RigConfig, resolution: float = 1.0, kept: int = 8192) -> None:
        self._acceleration = config.controller.max_acceleration_m_s2 / config.wheel.m_per_count
        self._max_speed = MAX_SPEED_M_S / config.wheel.m_per_count
        self._resolution = resolution
        self._kept = kept
        self._fixes: list[Fix] = []

    @property
    def last(self) -> Fix | None:
        return self._fixes[-1] if self._fixes else None

    @property
    def has_speed(self) -> bool:
        return bool(self._fixes) and self._partner(len(self._fixes) - 1) is not None

    def add(self, fix: Fix) -> None:
        if not self._fixes or fix.moment.time_ns > self._fixes[-1].moment.time_ns:
            self._fixes.append(fix)
        if len(self._fixes) > 2 * self._kept:
            del self._fixes[: self._kept]

    def at(self, moment: Moment) -> Fix:
        """The position on a line through two readings. There must be at least one."""
        index = min(self._index(moment.time_ns), len(self._fixes) - 1)
        near, far = self._fixes[index], self._partner(index)
        to_near_s = (moment.time_ns - near.moment.time_ns) / 1e9
        near_s, own_s = near.moment.slack_ns / 1e9, moment.slack_ns / 1e9
        if far is None:
            reach = self._max_speed * (abs(to_near_s) + near_s + own_s)
            return Fix(near.count, near.slack + self._resolution + reach, moment)

        span_s = (far.moment.time_ns - near.moment.time_ns) / 1e9
        far_s = far.moment.slack_ns / 1e9
        far_doubt = self._resolution + abs(far.slack - near.slack)
        speed = (abs(far.count - near.count) + far_doubt) / (abs(span_s) - near_s - far_s)
        speed += self._acceleration * (abs(span_s) + near_s + far_s)
        weight = to_near_s / span_s
        slack = (
            abs(1 - weight) * (self._resolution + speed * near_s)
            + abs(weight) * (far_doubt + speed * far_s)
            + self._acceleration / 2 * abs(to_near_s * (to_near_s - span_s))
            + (speed + self._acceleration * (abs(to_near_s) + own_s)) * own_s
        )
        return Fix(near.count + weight * (far.count - near.count), near.slack + slack, moment)

    def carry(self, known: Fix, to: Moment, tolerance: float = 0.0) -> Fix:
        """Another encoder's fix, moved on by what this one saw. Their scales agree to `tolerance`."""
        start, end = self.at(known.moment), self.at(to)
        moved = end.count - start.count
        # An error from before both moments is in both, and so not in their difference.
        earlier = self._index(min(known.moment.time_ns, to.time_ns)) - 1
        shared = self._fixes[earlier].slack if earlier >= 0 else 0
        slack = start.slack + end.slack - 2 * shared + abs(moved) * tolerance
        return Fix(known.count + moved, known.slack + slack, to)

    def _index(self, time_ns: int) -> int:
        return bisect_left(self._fixes, time_ns, key=lambda fix: fix.moment.time_ns)

    def _partner(self, index: int) -> Fix | None:
        """The nearest reading, earlier for choice, that is far enough off in time to give a speed."""
        near = self._fixes[index].moment
        for others in (range(index - 1, -1, -1), range(index + 1, len(self._fixes))):
            for other in others:
                far = self._fixes[other].moment
                if abs(far.time_ns - near.time_ns) >= max(_BASELINE_NS, 2 * (far.slack_ns + near.slack_ns)):
                    return self._fixes[other]
        return None
