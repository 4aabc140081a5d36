"""Bounds on the host's time at a camera's timestamp."""

from collections import deque
from statistics import median_low

import msgspec

from rig.clock import ClockFit

# The camera's crystal and the host's, each within 100 ppm.
MAX_DRIFT = 200e-6
READINGS = 32


class Span(msgspec.Struct, frozen=True):
    earliest_ns: int
    latest_ns: int

    def overlaps(self, other: Span) -> bool:
        return self.earliest_ns <= other.latest_ns and other.earliest_ns <= self.latest_ns

    def joined(self, other: Span) -> Span:
        return Span(min(self.earliest_ns, other.earliest_ns), max(self.latest_ns, other.latest_ns))


class Reading(msgspec.Struct, frozen=True):
    """The camera's clock showed `device_ns` at some host time within `span`."""

    device_ns: int
    span: Span

    def carried_to(self, device_ns: int) -> Span:
        elapsed_ns = device_ns - self.device_ns
        drift_ns = int(abs(elapsed_ns) * MAX_DRIFT) + 1
        return Span(self.span.earliest_ns + elapsed_ns - drift_ns, self.span.latest_ns + elapsed_ns + drift_ns)


class LatchedClock:
    """From latches, each of which certainly happened between two readings of the host's clock."""

    def __init__(self) -> None:
        self._readings: deque[Reading] = deque(maxlen=READINGS)
        self._fit = ClockFit(MAX_DRIFT)

    def add(self, reading: Reading) -> None:
        if self._readings and not self._bounds(reading.device_ns).overlaps(reading.span):
            # The clock was stepped, or doesn't tick at the rate that we take it to.
            self._readings.clear()
            self._fit = ClockFit(MAX_DRIFT)
        self._readings.append(reading)
        self._fit.add(reading.device_ns, reading.span.latest_ns)

    def span(self, device_ns: int) -> Span | None:
        """About the fitted time, and wide enough to hold the truth even where the fit is poor."""
        if len(self._readings) < 2:
            return None
        bounds = self._bounds(device_ns)
        fitted_ns = min(max(self._fit.host_ns(device_ns), bounds.earliest_ns), bounds.latest_ns)
        slack_ns = max(fitted_ns - bounds.earliest_ns, bounds.latest_ns - fitted_ns)
        return Span(fitted_ns - slack_ns, fitted_ns + slack_ns)

    def _bounds(self, device_ns: int) -> Span:
        spans = [reading.carried_to(device_ns) for reading in self._readings]
        return Span(max(span.earliest_ns for span in spans), min(span.latest_ns for span in spans))


class ArrivalClock:
    """From the frames' own arrivals. The latest time of each is certain, but the earliest is assumed."""

    def __init__(self) -> None:
        self._readings: deque[Reading] = deque(maxlen=READINGS)

    def add(self, reading: Reading) -> None:
        stepped_back = self._readings and reading.device_ns <= self._readings[-1].device_ns
        known = self.span(reading.device_ns)
        if stepped_back or (known and known.earliest_ns > reading.span.latest_ns):
            self._readings.clear()
        self._readings.append(reading)

    def span(self, device_ns: int) -> Span | None:
        if not self._readings:
            return None
        spans = [reading.carried_to(device_ns) for reading in self._readings]
        latest_ns = min(span.latest_ns for span in spans)
        # The median ignores both frames that lay long in the queue and those slower than the latency allowed.
        possible = [span.earliest_ns for span in spans if span.earliest_ns <= latest_ns]
        return Span(median_low(possible), latest_ns)
