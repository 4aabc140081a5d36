"""Devices that follow a script: a list of triggers, and a way to get each camera's frame for each."""

import time
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from rig.devices import Pixels, SyncEvent
from rig.events import Exposure, RateLimit, Trigger, TriggersEnded

# Scripted frames come when they are asked for, so their time says nothing and their counter everything.
UNTIMED = Exposure(width=0, height=0, time_ns=0, slack_ns=2**62)


class ScriptedSync:
    """With `counts_per_s` it keeps that pace. Without, it gives a trigger whenever it is polled."""

    def __init__(self, triggers: Sequence[Trigger], counts_per_s: float | None) -> None:
        self._triggers = triggers
        counts = np.fromiter((trigger.count for trigger in triggers), np.int64, len(triggers))
        self._due_s = np.abs(np.diff(counts, prepend=counts[:1])).cumsum() / (counts_per_s or np.inf)
        self._next = 0
        self._zero_s = 0.0

    def open(self) -> None:
        pass

    def start(self, after: Trigger | None = None) -> None:
        self._next = after.number + 1 if after else 0
        self._zero_s = time.monotonic() - (self._due_s[after.number] if after else 0)

    def poll(self, timeout_s: float) -> list[SyncEvent]:
        if self._next >= len(self._triggers):
            return [TriggersEnded()]
        wait_s = self._zero_s + self._due_s[self._next] - time.monotonic()
        if wait_s > 0:
            time.sleep(min(wait_s, timeout_s))
        if wait_s > timeout_s:
            return []
        self._next += 1
        return [self._triggers[self._next - 1]]

    def stop(self) -> None:
        self._next = len(self._triggers)

    def rate_limits(self) -> list[RateLimit]:
        return []

    def close(self) -> None:
        pass


class ScriptedCamera:
    """`expose` writes the frame of that trigger number into the flat array, and describes it."""

    def __init__(self, triggers: int, expose: Callable[[int, Pixels], Exposure]) -> None:
        self._triggers = triggers
        self._expose = expose
        self._next = 0

    def open(self, after: Exposure | None = None) -> None:
        self._next = after.counter + 1 if after and after.counter is not None else 0

    def fetch(self, into: Pixels, timeout_s: float) -> Exposure | None:
        if self._next >= self._triggers:
            time.sleep(timeout_s)
            return None
        number, self._next = self._next, self._next + 1
        return msgspec.structs.replace(self._expose(number, into), counter=number)

    def rate_limits(self) -> list[RateLimit]:
        return []

    def close(self) -> None:
        pass
