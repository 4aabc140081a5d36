"""When each exposure began, on the host's clock, from the best evidence that the camera gives."""

import time

from rig.cameras.nodes import Nodes
from rig.cameras.offset import ArrivalClock, LatchedClock, Reading, Span
from rig.cameras.settings import CameraSettings
from rig.cameras.stream import Delivery

# Each command, with the node that then holds the time.
LATCHES = {
    "TimestampLatch": "TimestampLatchValue",
    "GevTimestampControlLatch": "GevTimestampValue",
}
# Sensors start exposing, and take their timestamp, up to some line times after the pulse.
STAMP_MARGIN_NS = 200_000
# Long enough between the first two latches for a wrong tick frequency to show.
FIRST_LATCH_GAP_S = 0.02


class ExposureTimer:
    """Lasts for one connection, because a camera's clock may restart with the next. Make it before arming."""

    def __init__(self, nodes: Nodes, settings: CameraSettings, producer_tick_hz: int | None) -> None:
        self._nodes = nodes
        self._latch = next((name for name, value in LATCHES.items() if nodes.has(name) and nodes.has(value)), None)
        self._tick_hz = settings.tick_hz or nodes.read_if_present("GevTimestampTickFrequency") or producer_tick_hz
        self._min_latency_ns = int(settings.min_latency_ms * 1e6)
        self._max_latency_ns = int(settings.max_latency_ms * 1e6)
        self._exposure_ns = int((nodes.read_if_present("ExposureTime") or settings.exposure_us) * 1000)
        self._latched = LatchedClock()
        self._arrivals = ArrivalClock()
        self._last_device_ns = 0
        if self._latch:
            self.latch()
            time.sleep(FIRST_LATCH_GAP_S)
            self.latch()
        self._armed_ns = time.monotonic_ns()

    @property
    def has_latch(self) -> bool:
        return self._latch is not None

    def latch(self) -> None:
        """Reads the camera's clock, if it allows that. Call it several times a second."""
        if self._latch:
            before_ns = time.monotonic_ns()
            self._nodes.execute(self._latch)
            ticks = self._nodes.read(LATCHES[self._latch])
            # Some cameras latch only after they have acknowledged the command, but none after the read.
            span = Span(before_ns, time.monotonic_ns())
            self._latched.add(Reading(self._ticks_ns(ticks), span))

    def start_of(self, delivery: Delivery) -> Span:
        arrival = Span(
            delivery.arrived.earliest_ns - self._max_latency_ns,
            delivery.arrived.latest_ns - self._min_latency_ns,
        )
        stamped = self._from_timestamp(delivery, arrival) or arrival
        # Some cameras stamp the end of the exposure, and the latency counts from there too.
        earliest_ns = max(stamped.earliest_ns - self._exposure_ns, self._armed_ns) - STAMP_MARGIN_NS
        return Span(earliest_ns, max(stamped.latest_ns, self._armed_ns) + STAMP_MARGIN_NS)

    def _from_timestamp(self, delivery: Delivery, arrival: Span) -> Span | None:
        device_ns = self._device_ns(delivery)
        fresh = device_ns > self._last_device_ns
        if not device_ns or (delivery.fault and not fresh):
            return None  # A spoilt frame's buffer may still hold the timestamp of an earlier one.
        if not delivery.fault:
            self._last_device_ns = device_ns
        if self._latch:
            span = self._latched.span(device_ns) if fresh else None
        else:
            if not delivery.fault:
                self._arrivals.add(Reading(device_ns, arrival))
            span = self._arrivals.span(device_ns)
            if span and not span.overlaps(arrival):
                span = span.joined(arrival)  # Either the frame was slow or the clock was stepped.
        possible = Span(self._armed_ns - STAMP_MARGIN_NS, delivery.arrived.latest_ns)
        return span if span and span.overlaps(possible) else None

    def _device_ns(self, delivery: Delivery) -> int:
        """0 if the frame has no timestamp, or one in unknown ticks that no latch can check."""
        if delivery.ticks and self._tick_hz:
            return self._ticks_ns(delivery.ticks)
        return delivery.timestamp_ns or (delivery.ticks if self._latch else 0)

    def _ticks_ns(self, ticks: int) -> int:
        return ticks * 10**9 // int(self._tick_hz or 10**9)
