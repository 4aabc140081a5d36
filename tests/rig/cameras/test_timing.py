import random
import time
from pathlib import Path
from typing import Any

import pytest

from rig.cameras.offset import ArrivalClock, LatchedClock, Reading, Span
from tests.rig.cameras.harness import armed, needs_compiler, small

MS = 1_000_000
# Pulses and fetches take turns in one thread, so no load on the machine can break these bounds.
LATENCY = {"min_latency_ms": 3, "max_latency_ms": 3}
OLD = {"rename_nodes": [["ExposureTime", "ExposureTimeAbs"]]}
KINDS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "latch": ({}, {}),
    "latch in ticks, old names": ({"tick_hz": 125_000_000, "old_names": True}, OLD),
    "latch in ticks of a wrong length": ({"tick_hz": 125_000_000}, {"tick_hz": 10**9}),
    "latch, but timestamps of zero": ({"timestamps": False}, {}),
    "timestamps in ns": ({"timestamp_latch": False}, {}),
    "timestamps in ticks": ({"timestamp_latch": False, "tick_hz": 1_000_000}, {}),
    "timestamps in unknown ticks": (
        {"timestamp_latch": False, "tick_hz": 1_000_000},
        {"skip_nodes": ["GevTimestampTickFrequency"]},
    ),
    "no timestamps": ({"timestamp_latch": False, "timestamps": False}, {}),
}


@needs_compiler
@pytest.mark.parametrize(("abilities", "keys"), KINDS.values(), ids=KINDS)
def test_the_interval_holds_the_pulse_when_prompt_when_queued_and_after_the_clock_restarts(
    tmp_path: Path, abilities: dict[str, Any], keys: dict[str, Any]
) -> None:
    spec = small(clock_offset_ns=9 * 10**17, clock_drift_ppm=-150, latency_ms=3, **abilities)
    with armed(tmp_path, spec, **LATENCY | keys) as rig:
        for connection in range(2):
            for burst in (1, 1, 8, 1, 1):
                for _ in range(burst):
                    rig.pulse()
                    time.sleep(0.005)
                for _ in range(burst):
                    assert rig.holds_its_pulse(rig.exposure())
            if connection == 0:
                rig.power_cycle()


@needs_compiler
@pytest.mark.parametrize("kind", ["latch", "latch in ticks, old names"])
def test_a_latch_places_even_a_long_queued_frame_within_a_millisecond(tmp_path: Path, kind: str) -> None:
    abilities, keys = KINDS[kind]
    with armed(tmp_path, small(clock_drift_ppm=150, **abilities), **keys) as rig:
        slacks_ns = []
        for _ in range(3):
            rig.pulse()
            time.sleep(0.13)
            exposure = rig.exposure()
            assert rig.holds_its_pulse(exposure)
            slacks_ns.append(exposure.slack_ns)
        assert min(slacks_ns) < MS


@needs_compiler
@pytest.mark.parametrize("timestamps", [True, False])
def test_a_queued_frame_stays_sharp_only_with_timestamps(tmp_path: Path, timestamps: bool) -> None:
    with armed(tmp_path, small(timestamp_latch=False, timestamps=timestamps), max_latency_ms=1) as rig:
        for number in range(10):
            assert rig.fetch() is None
            rig.pulse()
            if number == 9:
                time.sleep(0.3)
            exposure = rig.exposure()
            assert rig.holds_its_pulse(exposure)
        assert (exposure.slack_ns < 150 * MS) == timestamps


def holds(span: Span | None, time_ns: int) -> bool:
    return span is not None and span.earliest_ns <= time_ns <= span.latest_ns


@pytest.mark.parametrize("drift", [-190e-6, 0, 190e-6])
def test_latches_follow_a_drifting_clock_through_slow_answers(drift: float) -> None:
    rng, clock = random.Random(1), LatchedClock()
    for host_ns in range(0, 120_000 * MS, 250 * MS):
        slow_ns = 80 * MS if host_ns % (1000 * MS) == 750 * MS else MS // 4
        span = Span(host_ns - rng.randrange(slow_ns), host_ns + rng.randrange(slow_ns))
        clock.add(Reading(int(host_ns * (1 + drift)), span))
        later = clock.span(int((host_ns + 200 * MS) * (1 + drift)))
        if host_ns:
            assert later and holds(later, host_ns + 200 * MS)
            assert later.latest_ns - later.earliest_ns < 2 * MS


def test_a_stepped_clock_gives_no_time_until_two_latches_agree() -> None:
    clock = LatchedClock()
    for second, step_s in enumerate([0, 0, 50]):
        clock.add(Reading((second + step_s) * 10**9, Span(second * 10**9, second * 10**9 + MS)))
    assert clock.span(52 * 10**9) is None
    clock.add(Reading(53 * 10**9, Span(3 * 10**9, 3 * 10**9 + MS)))
    assert holds(clock.span(53 * 10**9), 3 * 10**9)


@pytest.mark.parametrize("step_ns", [0, 10**12, -(10**12)])
def test_arrivals_are_not_misled_by_slow_frames_queued_frames_or_a_stepped_clock(step_ns: int) -> None:
    clock = ArrivalClock()
    for number in range(200):
        pulse_ns = number * 33 * MS
        arrived_ns = pulse_ns + (30 if number % 7 == 3 else 8) * MS
        unseen_ns = (500 if number % 7 == 5 else 2) * MS
        device_ns = int(pulse_ns * 1.00015) + 10**13 + (step_ns if number >= 98 else 0)
        clock.add(Reading(device_ns, Span(arrived_ns - unseen_ns - 10 * MS, arrived_ns - 5 * MS)))
        span = clock.span(device_ns)
        assert span and holds(span, pulse_ns)
        assert span.latest_ns - span.earliest_ns < 8 * MS
