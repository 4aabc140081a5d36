"""The controller's clock in the host's terms, with a slack that is proved and not assumed."""

import math
from collections import deque

import msgspec

from rig.clock import ClockFit
from rig.sync.protocol import unwrap

# An Arduino Uno runs from a ceramic resonator, good to about 0.5%.
MAX_DRIFT = 0.006
_RESOLUTION_NS = 2000


class Moment(msgspec.Struct, frozen=True):
    time_ns: int
    slack_ns: int = 0

    @classmethod
    def between(cls, earliest_ns: int, latest_ns: int) -> Moment:
        return cls((earliest_ns + latest_ns) // 2, (latest_ns - earliest_ns + 1) // 2)


class _RoundTrip(msgspec.Struct, frozen=True):
    device_ns: int
    sent_ns: int
    received_ns: int


class Timebase:
    """The controller reads its clock between a command and its answer, which bounds the fit's error."""

    def __init__(self) -> None:
        self._fit = ClockFit(MAX_DRIFT)
        self._trips: deque[_RoundTrip] = deque(maxlen=16)

    @property
    def ready(self) -> bool:
        return self._fit.ready

    def add(self, time_us: int, sent_ns: int, received_ns: int) -> None:
        device_ns = self._device_ns(time_us, received_ns) if self._trips else time_us * 1000
        self._trips.append(_RoundTrip(device_ns, sent_ns, received_ns))
        self._fit.add(device_ns, received_ns)

    def moment(self, time_us: int, received_ns: int) -> Moment:
        device_ns = self._device_ns(time_us, received_ns)
        earliest_ns, latest_ns = -math.inf, float(received_ns)
        for trip in self._trips:
            since_ns = device_ns - trip.device_ns
            doubt_ns = abs(since_ns) * MAX_DRIFT + _RESOLUTION_NS
            earliest_ns = max(earliest_ns, trip.sent_ns + since_ns - doubt_ns)
            latest_ns = min(latest_ns, trip.received_ns + since_ns + doubt_ns)
        time_ns = round(min(max(self._fit.host_ns(device_ns), earliest_ns), latest_ns))
        return Moment(time_ns, math.ceil(max(abs(time_ns - earliest_ns), latest_ns - time_ns)))

    def _device_ns(self, time_us: int, received_ns: int) -> int:
        last = self._trips[-1]
        return unwrap(time_us, (last.device_ns + received_ns - last.received_ns) // 1000) * 1000
