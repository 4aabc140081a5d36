"""What the Python emulator and the compiled firmware must both do, seen through the real driver."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pytest

from rig.config import RigConfig
from rig.events import Motion, Trigger
from sim.serial.bench import VirtualBench
from sim.serial.board import Board
from sim.serial.emulator import Position

Rig = Callable[..., RigConfig]


def steady(speed_m_s: float) -> Position:
    return lambda time_ns: speed_m_s * time_ns / 1e9


def via(times_s: list[float], positions_m: list[float]) -> Position:
    return lambda time_ns: float(np.interp(time_ns / 1e9, times_s, positions_m))


def started(config: RigConfig, position_m: Position, board: Board, run_s: float) -> VirtualBench:
    bench = VirtualBench(config, position_m, board)
    bench.sync.start()
    bench.run(run_s)
    return bench


def assert_all_placed(bench: VirtualBench) -> None:
    bench.finish()
    assert [trigger.number for trigger in bench.triggers] == list(range(len(bench.pulses)))
    assert bench.misplaced() == []


def test_at_80_kmh_every_pitch_has_its_trigger_across_the_clocks_wrap(rig: Rig, board: Board) -> None:
    bench = started(rig(), steady(80 / 3.6), board, 1.3)
    assert_all_placed(bench)
    assert len(bench.triggers) in (39, 40)
    assert bench.triggers[0].count == 0
    for trigger in bench.triggers:
        assert trigger.count * bench.config.wheel.m_per_count == pytest.approx(trigger.number * 0.75, abs=0.02)
        assert trigger.count_slack == 0
        # The first has only the long exchange that configures to go by.
        assert trigger.slack_ns < (12e6 if trigger.number else 15e6)
    assert len(bench.of_type(Motion)) in range(12, 18)
    assert bench.alarms() == []


def test_a_pitch_of_a_fraction_of_a_count_adds_up_without_error(rig: Rig, board: Board) -> None:
    m_per_count = rig().wheel.m_per_count
    bench = started(rig(trigger={"pitch_m": 2.5 * m_per_count}), steady(300 * m_per_count), board, 0.7)
    assert [trigger.count for trigger in bench.triggers[:80]] == [math.ceil(2.5 * n) for n in range(80)]


def test_nothing_fires_before_start_and_one_pulse_fires_at_it(rig: Rig, board: Board) -> None:
    bench = VirtualBench(rig(), via([0, 0.2], [0, 2]), board)
    bench.run(0.3)
    assert bench.pulses == []
    assert bench.of_type(Motion)[-1].count > 2000
    bench.sync.start()
    bench.link.wait(0.002)
    assert len(bench.pulses) == 1
    bench.run(0.3)
    assert [(trigger.number, trigger.count) for trigger in bench.triggers] == [(0, 0)]
    assert bench.of_type(Motion)[-1].count == 0


def test_rocking_across_a_mark_fires_it_once(rig: Rig, board: Board) -> None:
    rocking = via([0.1 + 0.1 * step for step in range(10)], [0] + [0.8, 0.1] * 4 + [0.8])
    bench = started(rig(), rocking, board, 1.0)
    assert_all_placed(bench)
    assert len(bench.triggers) == 2


def test_a_stretch_is_imaged_again_after_backing_up(rig: Rig, board: Board) -> None:
    bench = started(rig(), via([0.1, 0.4, 0.7, 1.0], [0, 3.1, 0.5, 3.1]), board, 1.0)
    assert_all_placed(bench)
    assert [round(pulse.position_m / 0.75) for pulse in bench.pulses] == [0, 1, 2, 3, 4, 1, 2, 3, 4]


def test_time_mode_keeps_its_period_at_a_standstill(rig: Rig, board: Board) -> None:
    bench = started(rig(trigger={"mode": "time", "period_s": 0.05}), steady(0), board, 1.22)
    assert_all_placed(bench)
    times_ms = [(pulse.time_ns - bench.pulses[0].time_ns) / 1e6 for pulse in bench.pulses]
    assert times_ms == pytest.approx([50 * n for n in range(25)], abs=1.5)


def test_single_shots_choose_the_flash_and_leave_the_run_to_start_at_0(rig: Rig, board: Board) -> None:
    bench = VirtualBench(rig(), steady(0), board)
    shots = [bench.sync.shoot(flash) for flash in (True, False, True)]
    assert [pulse.flash for pulse in bench.pulses] == [True, False, True]
    assert [shot.number for shot in shots] == [0, 1, 2]
    assert all(abs(s.time_ns - p.time_ns) <= s.slack_ns for s, p in zip(shots, bench.pulses, strict=True))
    bench.sync.start()
    bench.run(0.1)
    assert [trigger.number for trigger in bench.triggers] == [0]


def test_the_flash_keeps_its_delay_and_width_at_speed(rig: Rig, board: Board) -> None:
    bench = started(rig(flash={"width_us": 20, "delay_us": 70}), steady(22), board, 0.5)
    assert len(bench.pulses) > 10
    for pulse in bench.pulses:
        assert (pulse.flash_delay_us, pulse.flash_width_us) == pytest.approx((70, 20), abs=1.5)


def test_overspeed_never_breaks_the_flash_duty(rig: Rig, board: Board) -> None:
    config = rig(flash={"width_us": 500, "max_duty_percent": 1}, trigger={"pitch_m": 0.1})
    bench = started(config, steady(5), board, 0.5)
    assert_all_placed(bench)
    assert bench.sync.limits.max_triggers_per_s == pytest.approx(20)
    assert min(b.time_ns - a.time_ns for a, b in pairwise(bench.pulses)) >= 49.99e6
    assert bench.alarms() == ["trigger_overrun"]


def test_pulses_stop_while_the_host_is_silent_and_the_count_goes_on(rig: Rig, board: Board) -> None:
    bench = started(rig(controller={"silence_s": 0.3}, trigger={"pitch_m": 0.1}), steady(2), board, 0.2)
    silent_ns = bench.link.now_ns()
    bench.link.wait(0.8)
    assert silent_ns < bench.pulses[-1].time_ns <= silent_ns + 0.3e9
    bench.run(0.3)
    assert_all_placed(bench)
    assert bench.pulses[-1].time_ns > silent_ns + 1e9
    assert bench.alarms() == ["triggers_paused"]


def test_lost_reports_and_line_noise_cost_nothing(rig: Rig, board: Board) -> None:
    bench = started(rig(trigger={"pitch_m": 0.05}), steady(2), board, 0.1)
    bench.controller.drop_reports(5)
    bench.controller.set_noise(0.01)
    bench.run(1.0)
    assert_all_placed(bench)
    assert {trigger.count_slack for trigger in bench.triggers} == {0}
    assert bench.alarms() == ["line_noise"]


def test_no_motion_overtakes_a_trigger_whose_report_is_late(rig: Rig, board: Board) -> None:
    bench = started(rig(trigger={"pitch_m": 0.5}), steady(2), board, 0.1)
    bench.controller.drop_reports(12)
    bench.run(2.0)
    latest_ns = 0
    for event in bench.events:
        if isinstance(event, Motion):
            latest_ns = event.time_ns
        elif isinstance(event, Trigger):
            assert event.time_ns > latest_ns - 20_000_000
    assert len(bench.triggers) >= 7


def test_reports_older_than_the_history_are_estimated(rig: Rig, board: Board) -> None:
    bench = started(rig(trigger={"pitch_m": 0.01}), steady(1.5), board, 0.1)
    bench.controller.set_mute(True)
    bench.run(1.2)
    bench.controller.set_mute(False)
    bench.run(1.2)
    assert_all_placed(bench)
    assert 180 - 128 <= sum(trigger.count_slack > 0 for trigger in bench.triggers) < 120
    assert bench.alarms() == ["controller_silent", "reports_lost"]


def test_pulses_unreported_at_a_reset_keep_their_numbers_and_exact_counts(rig: Rig, board: Board) -> None:
    bench = started(rig(trigger={"pitch_m": 0.1}), steady(2), board, 0.41)
    bench.controller.set_mute(True)
    bench.run(0.2)
    before = len(bench.pulses)
    bench.controller.reset()
    bench.controller.set_mute(False)
    bench.run(0.6)
    assert_all_placed(bench)
    assert {trigger.count_slack for trigger in bench.triggers[:before]} == {0}
    assert all(0 < trigger.count_slack < 1000 for trigger in bench.triggers[before:])
    assert len(bench.triggers) > before + 5
    assert bench.alarms() == ["controller_reset"]


def test_after_a_power_cut_numbers_and_counts_carry_on(rig: Rig, board: Board) -> None:
    bench = started(rig(), steady(3), board, 0.6)
    bench.controller.unplug(power_off=True)
    bench.run(0.3)
    bench.controller.replug()
    bench.run(0.8)
    assert_all_placed(bench)
    assert bench.triggers[-1].count_slack > 0
    assert bench.alarms() == ["controller_silent", "controller_reset", "pulses_unknown"]


def test_a_successor_process_loses_nothing(rig: Rig, board: Board) -> None:
    bench = started(rig(trigger={"pitch_m": 0.1}), steady(2), board, 0.3)
    bench.kill_host(dead_s=0.5)
    bench.run(0.3)
    assert_all_placed(bench)
    assert max(b.position_m - a.position_m for a, b in pairwise(bench.pulses)) < 0.102
    assert {trigger.count_slack for trigger in bench.triggers} == {0}
    assert bench.alarms() == []


def test_numbers_and_counts_pass_the_32_bit_wrap(rig: Rig, board: Board) -> None:
    bench = VirtualBench(rig(trigger={"pitch_m": 0.1}), steady(2), board)
    bench.sync.start(after=Trigger(2**32 - 4, 2**32 - 1200, bench.link.now_ns()))
    bench.controller.drop_reports(5)
    bench.run(0.6)
    bench.finish()
    assert [trigger.number for trigger in bench.triggers] == [2**32 - 3 + n for n in range(len(bench.pulses))]
    assert bench.triggers[0].count < 2**32 < bench.triggers[-1].count
    assert all(abs(b.count - a.count - 159) <= 2 for a, b in pairwise(bench.triggers))


def test_an_encoder_wired_backwards_raises_an_alarm(rig: Rig, board: Board) -> None:
    bench = started(rig(), steady(-4), board, 0.5)
    assert len(bench.pulses) == 1
    assert bench.alarms() == ["encoder_reversed"]


def test_the_reversed_setting_mends_an_encoder_wired_backwards(rig: Rig, board: Board) -> None:
    bench = VirtualBench(rig(controller={"reversed": True}), steady(4), board)
    bench.controller.shaft.reverse()
    bench.sync.start()
    bench.run(0.5)
    bench.controller.reset()
    bench.run(0.5)
    assert_all_placed(bench)
    assert len(bench.triggers) >= 5
    assert bench.alarms() == ["controller_reset"]


def test_counting_is_exact_at_the_rate_that_the_controller_claims(rig: Rig, board: Board) -> None:
    counts_per_s = VirtualBench(rig(), steady(0), board).sync.limits.max_edges_per_s
    bench = started(rig(trigger={"pitch_m": 0.25}), steady(counts_per_s * rig().wheel.m_per_count), board, 0.4)
    assert_all_placed(bench)
    assert bench.alarms() == []
