"""The driver under faults, in virtual time."""

import math
import random
from collections.abc import Callable

import pytest

from rig.config import RigConfig
from rig.errors import DeviceError
from rig.events import SerialBytes, TriggersEnded
from rig.sync.protocol import Decoder, Drive, Identify, Report
from sim.serial.bench import VirtualBench
from sim.serial.model import ModelBoard

Rig = Callable[..., RigConfig]


def surging(time_ns: int) -> float:
    """From 5 to 15 m/s and back, at up to 1.25 m/s²."""
    return 10 * time_ns / 1e9 + 20 * math.sin(time_ns / 4e9)


def shunting(time_ns: int) -> float:
    """Forward on the whole, with stops and reversals."""
    return time_ns / 1e9 + 8 * math.sin(time_ns / 2.5e9)


def running(config: RigConfig, run_s: float = 2.0) -> VirtualBench:
    bench = VirtualBench(config, surging)
    bench.sync.start()
    bench.run(run_s)
    return bench


@pytest.mark.parametrize("seed", range(6))
def test_under_random_faults_every_pulse_has_one_number_and_honest_slacks(rig: Rig, seed: int) -> None:
    encoder = [
        {},
        {"encoder": {"kind": "qsb", "port": "x"}},
        {"encoder": {"kind": "qsb", "port": "x", "role": "position"}},
    ]
    bench = VirtualBench(rig(**encoder[seed % 3]), shunting if seed % 2 else surging, seed=seed)
    chance, controller = random.Random(seed), bench.controller
    controller.set_drift(chance.uniform(-5000, 5000))
    bench.sync.start()
    bench.run(0.5)
    faults: list[Callable[[], None]] = [
        lambda: controller.set_noise(0.02),
        lambda: controller.drop_reports(chance.randint(1, 9), for_good=chance.random() < 0.5),
        lambda: controller.set_mute(True),
        controller.unplug,
        controller.reset,
        lambda: bench.link.wait(chance.uniform(0, 4)),
    ]
    for _ in range(80):
        for fault in chance.sample(faults, 2):
            fault()
            bench.run(chance.uniform(0, 1))
        controller.set_noise(0)
        controller.set_mute(False)
        controller.replug()
        if chance.random() < 0.2:
            bench.kill_host(chance.uniform(0, 4))
        bench.run(chance.uniform(0, 2))
    bench.finish()
    assert len(bench.pulses) > 150
    assert [trigger.number for trigger in bench.triggers] == list(range(len(bench.pulses)))
    assert bench.misplaced() == []


def test_a_clock_out_by_half_a_percent_is_placed_to_a_few_milliseconds(rig: Rig) -> None:
    bench = running(rig(), 0)
    bench.controller.set_drift(5000)
    bench.run(40)
    bench.finish()
    assert bench.misplaced() == []
    assert max(trigger.slack_ns for trigger in bench.triggers) < 4e6


def test_the_edge_counter_wraps_unnoticed(rig: Rig) -> None:
    bench = VirtualBench(rig(), surging, ModelBoard(edges_at_boot=2**32 - 5000))
    bench.sync.start()
    bench.run(2)
    bench.finish()
    assert bench.misplaced() == []
    assert {trigger.count_slack for trigger in bench.triggers} == {0}


def test_a_report_that_never_comes_is_estimated_from_its_neighbours(rig: Rig) -> None:
    bench = running(rig())
    number = len(bench.pulses)
    bench.controller.drop_reports(1, for_good=True)
    bench.run(3)
    bench.finish()
    assert bench.misplaced() == []
    assert [trigger.number for trigger in bench.triggers if trigger.count_slack] == [number]
    assert bench.triggers[number].count * bench.config.wheel.m_per_count == pytest.approx(0.75 * number, abs=0.01)


def test_the_first_trigger_has_count_0_even_if_its_report_never_comes(rig: Rig) -> None:
    bench = VirtualBench(rig(), surging)
    bench.controller.drop_reports(2, for_good=True)
    bench.sync.start()
    bench.run(3)
    bench.finish()
    assert (bench.triggers[0].count, bench.triggers[0].count_slack) == (0, 0)
    assert bench.misplaced() == []


def test_a_port_that_vanishes_and_returns_loses_nothing_and_clears_its_alarm(rig: Rig) -> None:
    bench = running(rig())
    bench.controller.unplug()
    bench.run(1.5)
    assert (bench.alarms(), bench.alarms(active=False)) == (["controller_silent"], [])
    bench.controller.replug()
    bench.run(1)
    bench.finish()
    assert bench.alarms() == bench.alarms(active=False) == ["controller_silent"]
    assert bench.misplaced() == []
    assert {trigger.count_slack for trigger in bench.triggers} == {0}


def test_an_alarm_about_something_past_clears_itself(rig: Rig) -> None:
    bench = running(rig())
    bench.controller.reset()
    bench.run(6)
    assert bench.alarms() == bench.alarms(active=False) == ["controller_reset"]


def test_a_successor_that_finds_the_controller_reset_still_counts_every_pulse(rig: Rig) -> None:
    bench = running(rig())
    bench.link.wait(0.4)
    bench.controller.reset()
    bench.kill_host(0.4)
    bench.run(1)
    bench.finish()
    assert bench.misplaced() == []
    assert 0 < bench.triggers[-1].count_slack * bench.config.wheel.m_per_count < 3


def test_stopping_with_the_controller_gone_still_ends_the_triggers(rig: Rig) -> None:
    bench = running(rig())
    bench.controller.unplug()
    bench.finish()
    bench.run(1)
    assert len(bench.of_type(TriggersEnded)) == 1
    assert bench.alarms() == ["controller_silent", "pulses_unknown"]


def test_closing_stops_the_flashes_at_once(rig: Rig) -> None:
    bench = running(rig())
    bench.sync.close()
    closed_ns = bench.link.now_ns()
    bench.link.wait(1)
    assert bench.pulses[-1].time_ns <= closed_ns + 1e6


def test_the_raw_bytes_of_both_directions_are_given_out(rig: Rig) -> None:
    bench = running(rig())
    bench.finish()

    def kinds(sent: bool) -> list[type]:
        data = b"".join(piece.data for piece in bench.of_type(SerialBytes) if piece.sent == sent)
        return [type(packet.message) for packet in Decoder().feed(data)]

    assert {Identify, Drive} <= set(kinds(sent=True))
    assert kinds(sent=False).count(Report) == len(bench.pulses)


def test_a_single_shot_is_refused_during_a_run_and_fails_plainly_with_no_controller(rig: Rig) -> None:
    bench = running(rig())
    with pytest.raises(DeviceError, match="Stop the run"):
        bench.sync.shoot(flash=True)
    bench.finish()
    assert bench.sync.shoot(flash=False).time_ns > bench.triggers[-1].time_ns
    bench.controller.unplug()
    with pytest.raises(DeviceError, match="no answer to a single shot"):
        bench.sync.shoot(flash=True)


@pytest.mark.parametrize(
    ("table", "key"),
    [
        ({"flash": {"width_us": 5000}}, "flash.width_us"),
        ({"flash": {"delay_us": 5000}}, "flash.delay_us"),
        ({"trigger": {"pitch_m": 1e-5}}, "trigger.pitch_m"),
        ({"trigger": {"mode": "time", "period_s": 1e-3}}, "trigger.period_s"),
    ],
)
def test_a_setting_beyond_the_controller_is_named(rig: Rig, table: dict[str, object], key: str) -> None:
    with pytest.raises(DeviceError, match=f"{key} is .* Set it from"):
        VirtualBench(rig(**table), surging)
