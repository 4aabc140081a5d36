"""Puts triggers in order with no gaps, and estimates those whose reports are gone for good."""

import math

from msgspec.structs import replace

from rig.config import RigConfig
from rig.events import Trigger


class Ledger:
    """`last` is the trigger given out last. A new run starts from a stand-in with the number -1."""

    def __init__(self, config: RigConfig, last: Trigger) -> None:
        self.last = last
        self.pulses = last.number + 1
        self._acceleration = config.controller.max_acceleration_m_s2 / config.wheel.m_per_count
        self._waiting: dict[int, Trigger] = {}

    @property
    def missing(self) -> range:
        """The first gap among the pulses known to have been sent."""
        return range(self.last.number + 1, min(self._waiting, default=self.pulses))

    def expect(self, pulses: int) -> None:
        self.pulses = max(self.pulses, pulses)

    def add(self, trigger: Trigger) -> list[Trigger]:
        """The triggers that can now be given out."""
        if trigger.number > self.last.number:
            self._waiting.setdefault(trigger.number, trigger)
            self.expect(trigger.number + 1)
        ready = []
        while following := self._waiting.pop(self.last.number + 1, None):
            if (early_ns := self.last.time_ns - following.time_ns) > 0:
                following = replace(following, time_ns=self.last.time_ns, slack_ns=following.slack_ns + early_ns)
            ready.append(following)
            self.last = following
        return ready

    def write_off(self, below: int, present: Trigger) -> list[Trigger]:
        """Estimates the first gap's triggers below a number. `present` stands for the pulse not yet sent."""
        gap, before = self.missing, self.last
        after = self._waiting.get(gap.stop, present)
        lost = [self._between(before, after, number) for number in range(gap.start, min(gap.stop, below))]
        return [ready for trigger in lost for ready in self.add(trigger)]

    def _between(self, before: Trigger, after: Trigger, number: int) -> Trigger:
        """Evenly spaced is the best guess, but the slacks allow for anywhere between the two."""
        share = (number - before.number) / (after.number - before.number)
        time_ns = before.time_ns + round(share * (after.time_ns - before.time_ns))
        earliest_ns, latest_ns = before.time_ns - before.slack_ns, after.time_ns + after.slack_ns
        slack_ns = max(time_ns - earliest_ns, latest_ns - time_ns)
        if number == 0:
            return Trigger(0, 0, time_ns, 0, slack_ns)
        if before.number < 0:
            share = number / after.number
        count = before.count + round(share * (after.count - before.count))
        detour = self._acceleration * ((latest_ns - earliest_ns) / 1e9) ** 2 / 8
        reach = max(abs(count - end.count) + end.count_slack for end in (before, after))
        return Trigger(number, count, time_ns, math.ceil(reach + detour) + 1, slack_ns)
