import random

import pytest

from rig.clock import ClockFit

OFFSET_NS = 10**15


@pytest.mark.parametrize("drift", [0, 80e-6, -4e-3])
def test_the_fit_follows_the_earliest_readings_through_drift_and_stalls(drift: float) -> None:
    fit, delays = ClockFit(max_drift=5e-3), random.Random(1)
    for device_ns in range(0, 100 * 10**9, 10**8):
        true_ns = OFFSET_NS + round(device_ns * (1 + drift))
        stall_ns = 300_000_000 if delays.random() < 0.1 else 0
        fit.add(device_ns, true_ns + round(delays.expovariate(1 / 2e6)) + stall_ns)
        if device_ns > 10 * 10**9:
            assert abs(fit.host_ns(device_ns) - true_ns) < 1e6


def test_one_reading_gives_an_offset() -> None:
    fit = ClockFit(max_drift=1e-4)
    assert not fit.ready
    fit.add(5_000, OFFSET_NS)
    assert fit.ready
    assert fit.host_ns(6_000) == OFFSET_NS + 1_000


def test_a_growing_backlog_is_not_taken_for_more_drift_than_a_clock_has() -> None:
    fit = ClockFit(max_drift=1e-4)
    for device_ns in range(0, 10 * 10**9, 10**8):
        fit.add(device_ns, OFFSET_NS + round(device_ns * 1.1))
    assert fit.host_ns(10 * 10**9) - OFFSET_NS == pytest.approx(10 * 10**9, abs=1.001e6)
