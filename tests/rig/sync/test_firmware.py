from collections.abc import Callable
from pathlib import Path

import pytest

from rig.config import RigConfig
from rig.firmware.build import build_firmware
from rig.toolchain import BuildError
from sim.serial.bench import VirtualBench
from sim.serial.board import Board


def test_a_missing_compiler_is_named_with_its_package(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BuildError, match=r"avr-gcc is not installed.*apt install gcc-avr avr-libc"):
        build_firmware(tmp_path)


def test_edges_too_fast_to_count_raise_an_alarm(rig: Callable[..., RigConfig], simavr_board: Board) -> None:
    speed_m_s = 140_000 * rig().wheel.m_per_count
    bench = VirtualBench(rig(), lambda time_ns: speed_m_s * max(time_ns / 1e9 - 0.1, 0), simavr_board)
    bench.sync.start()
    bench.run(0.6)
    assert "encoder_overrun" in bench.alarms()
    assert bench.triggers[-1].count_slack > 0
