"""A host encoder as a cross-check and as the position source, in virtual time."""

import math
from collections.abc import Callable
from itertools import pairwise

import pytest

from rig.config import RigConfig
from rig.events import Alarm, Motion
from sim.serial.bench import VirtualBench
from sim.serial.emulator import Position
from sim.serial.virtual import VirtualEncoder

Rig = Callable[..., RigConfig]
OTHER_WHEEL = {"diameter_mm": 320, "counts_per_turn": 4096}


def cruising(time_ns: int) -> float:
    return 4 * time_ns / 1e9


def shunting(time_ns: int) -> float:
    """Forward 10 m, back again, and then at rest."""
    return 5 - 5 * math.cos(min(time_ns / 2e9, 2 * math.pi))


def running(rig: Rig, position_m: Position, run_s: float, **keys: object) -> tuple[VirtualBench, VirtualEncoder]:
    bench = VirtualBench(rig(encoder={"kind": "modbus", "port": "x", "wheel": OTHER_WHEEL} | keys), position_m)
    bench.sync.start()
    bench.run(run_s)
    assert bench.encoder
    return bench, bench.encoder


@pytest.mark.parametrize("modulus", [4096, 2**16, 2**32])
def test_a_different_wheel_agrees_through_wraps_reversal_and_standstill(rig: Rig, modulus: int) -> None:
    bench, _ = running(rig, shunting, 30, modbus={"modulus": modulus})
    motions = bench.of_type(Motion)
    assert len(motions) >= 300
    assert all(motion.check_count == pytest.approx(motion.count, abs=40) for motion in motions)
    assert bench.alarms() == []


@pytest.mark.parametrize("device", ["controller", "encoder"])
def test_the_encoder_that_stops_counting_is_named_and_cleared_when_mended(rig: Rig, device: str) -> None:
    bench, encoder = running(rig, cruising, 2)
    shaft = bench.controller.shaft if device == "controller" else encoder.shaft
    shaft.kill()
    bench.run(2)
    assert [alarm.device for alarm in bench.of_type(Alarm) if alarm.kind == "encoder_silent"] == [device]
    shaft.mend()
    bench.run(3)
    assert sorted(bench.alarms()) == sorted(bench.alarms(active=False))


@pytest.mark.parametrize(("share_lost", "alarms"), [(0.02, []), (0.1, ["encoder_disagrees"])])
def test_slip_raises_an_alarm_only_beyond_the_tolerance(rig: Rig, share_lost: float, alarms: list[str]) -> None:
    bench, _ = running(rig, cruising, 1)
    bench.controller.shaft.slip(share_lost)
    bench.run(30)
    assert bench.alarms() == alarms


def test_encoders_that_count_opposite_ways_point_to_the_reversed_setting(rig: Rig) -> None:
    bench, _ = running(rig, cruising, 1, reversed=True)
    [alarm] = bench.of_type(Alarm)
    assert alarm.kind == "encoder_disagrees"
    assert "`reversed`" in alarm.text


def test_an_unplugged_check_encoder_leaves_the_triggers_alone(rig: Rig) -> None:
    bench, encoder = running(rig, cruising, 1)
    encoder.answering = False
    bench.run(2)
    assert bench.of_type(Motion)[-1].check_count is None
    encoder.answering = True
    bench.run(1)
    bench.finish()
    assert bench.alarms() == bench.alarms(active=False) == ["encoder_unreachable"]
    assert bench.of_type(Motion)[-1].check_count == pytest.approx(bench.of_type(Motion)[-1].count, abs=40)
    assert bench.misplaced() == []


def test_the_host_encoder_bridges_a_long_outage_of_the_controller(rig: Rig) -> None:
    bench, _ = running(rig, shunting, 0.5)
    bench.controller.unplug(power_off=True)
    bench.run(3)
    bench.controller.replug()
    bench.run(2)
    bench.finish()
    assert bench.misplaced() == []
    assert 0 < bench.triggers[-1].count_slack * bench.config.wheel.m_per_count < 0.3


def test_as_the_position_source_it_triggers_every_pitch_and_admits_its_doubt(rig: Rig) -> None:
    bench, _ = running(rig, cruising, 0, role="position")
    bench.controller.shaft.kill()
    bench.run(10)
    bench.finish()
    assert len(bench.pulses) == 54
    assert all(b.position_m - a.position_m == pytest.approx(0.75, abs=0.05) for a, b in pairwise(bench.pulses))
    assert all(0 < trigger.count_slack * bench.config.wheel.m_per_count < 0.2 for trigger in bench.triggers[1:])
    assert bench.misplaced() == []
    assert bench.of_type(Motion)[-1].count * bench.config.wheel.m_per_count == pytest.approx(40, abs=0.5)
    assert bench.alarms() == []


def test_as_the_position_source_it_fires_nothing_while_rocking(rig: Rig) -> None:
    bench, _ = running(rig, lambda time_ns: 0.3 * math.sin(time_ns / 5e8), 10, role="position")
    assert len(bench.pulses) == 1


def test_as_the_position_source_it_stops_triggering_when_it_stops_answering(rig: Rig) -> None:
    bench, encoder = running(rig, cruising, 1, role="position")
    encoder.answering = False
    bench.run(3)
    assert bench.pulses[-1].time_ns < bench.link.now_ns() - 2.5e9
    assert bench.alarms() == ["encoder_unreachable"]


def test_as_the_position_source_it_goes_on_triggering_while_a_report_is_missing(rig: Rig) -> None:
    bench, _ = running(rig, cruising, 1, role="position")
    bench.controller.drop_reports(1, for_good=True)
    bench.run(3)
    bench.finish()
    assert max(b.position_m - a.position_m for a, b in pairwise(bench.pulses)) < 0.8
    assert bench.misplaced() == []
