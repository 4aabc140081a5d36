import math
import time
from pathlib import Path

import pytest
import serial

from calibration.odometry import Wheel
from rig.config import load_config
from sim.serial.bench import VirtualBench
from sim.serial.gardasoft import GardasoftEmulator
from sim.serial.modbus import ModbusEmulator
from sim.serial.port import PtyPort
from sim.serial.qsb import QsbEmulator

M_PER_COUNT = Wheel().m_per_count


def test_a_pulse_has_the_time_of_the_crossing_and_not_of_the_step() -> None:
    bench = VirtualBench(load_config(None), lambda time_ns: max(0, time_ns / 1e9 - 0.5) ** 2 / 2)
    bench.sync.start()
    bench.run(5)
    assert len(bench.pulses) == 14
    for number, pulse in enumerate(bench.pulses[1:], 1):
        edge_m = (math.ceil(number * 0.75 / M_PER_COUNT) - 0.5) * M_PER_COUNT
        assert pulse.position_m == pytest.approx(edge_m, abs=2e-5)
        assert pulse.time_ns / 1e9 == pytest.approx(0.5 + math.sqrt(2 * edge_m), abs=2e-5)


def test_a_qsb_as_delivered_counts_modulo_500() -> None:
    qsb = QsbEmulator(Wheel(), lambda time_ns: time_ns * M_PER_COUNT)
    qsb.exchange(0)
    assert qsb.exchange(517, b"R0E\r") == b"r 0E 00000011 !\r\n"
    assert qsb.exchange(517, b"W0303\rW15F\rR77\r").endswith(b"e 77 00000000 00000000 !\r\n")
    assert qsb.exchange(1517, b"R0E\r") == b"r 0E 000003F9 00000000 !\r\n"


def test_a_modbus_encoder_answers_only_a_sound_request_with_its_high_word_first() -> None:
    encoder = ModbusEmulator(Wheel(), lambda _: 0.0, start_value=0x12345678)
    assert encoder.exchange(0, bytes.fromhex("01 03 0000 0002 c40c")) == b""
    assert encoder.exchange(0, bytes.fromhex("01 03 0000 0002 c40b"))[:7] == bytes.fromhex("01 03 04 1234 5678")


def test_a_flash_controller_keeps_its_last_error_until_asked() -> None:
    flash = GardasoftEmulator()
    assert flash.exchange(0, b"RT1,0.001,0.02,100\rGR\rGR\r") == b"Err 5\r\n>Err 5\r\n>>"


def test_the_port_goes_and_returns_under_the_same_path(tmp_path: Path) -> None:
    flash = GardasoftEmulator()
    with PtyPort(flash, tmp_path / "flash") as port:
        for plug, present in ((flash.unplug, False), (flash.replug, True)):
            plug()
            deadline_s = time.monotonic() + 20
            while port.path.exists() != present:
                assert time.monotonic() < deadline_s
                time.sleep(0.005)
        with serial.Serial(str(port.path), timeout=20) as line:
            line.write(b"VR\r")
            assert line.read_until(b">").startswith(b"RT220")
    assert not port.path.is_symlink()
