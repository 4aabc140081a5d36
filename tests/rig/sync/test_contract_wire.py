"""What the Python emulator and the compiled firmware must both do for a host that is careless or new."""

import random

import pytest

from calibration.odometry import Wheel
from rig.sync.framing import frame
from rig.sync.protocol import Configure, Decoder, Drive, Hello, Identify, Mode, Packet, Shoot, Status, encode
from sim.serial.board import Board
from sim.serial.controller import ControllerEmulator, Pulse
from sim.serial.virtual import VirtualLink


class Wire:
    def __init__(self, board: Board) -> None:
        self.pulses: list[Pulse] = []
        controller = ControllerEmulator(Wheel(), lambda _: 0.0, self.pulses.append, board)
        self.link = VirtualLink(controller)
        self.link.open()
        controller.reset(power_cycle=True)
        self.greeting = self.ask(b"", 0.15)

    def ask(self, data: bytes, wait_s: float = 0.03) -> list[Packet]:
        self.link.write(data)
        self.link.wait(wait_s)
        return Decoder().feed(self.link.read(0))


def test_it_greets_at_boot_and_shows_that_it_is_unconfigured(board: Board) -> None:
    wire = Wire(board)
    assert [(packet.sequence, type(packet.message)) for packet in wire.greeting] == [(0, Hello)]
    [answer] = wire.ask(encode(Drive(0, Mode.TIME), 9))
    assert isinstance(answer.message, Status)
    assert (answer.sequence, answer.message.session, answer.message.mode) == (9, 0, Mode.BOOTED)
    assert wire.pulses == []


def test_a_host_of_another_version_is_told_this_one(board: Board) -> None:
    [answer] = Wire(board).ask(frame(bytes([2, Shoot.CODE, 7])))
    assert (answer.sequence, type(answer.message)) == (7, Hello)


def test_the_command_after_rubbish_is_obeyed(board: Board) -> None:
    wire = Wire(board)
    rubbish = random.Random(1).randbytes(600) + b"\xff" * 300 + frame(bytes([1, Configure.CODE, 3, 1]))
    assert [packet.sequence for packet in wire.ask(rubbish + encode(Identify(), 5), 0.15)] == [5]


def test_a_repeated_shot_or_a_stale_session_fires_nothing(board: Board) -> None:
    wire = Wire(board)
    wire.ask(encode(Configure(session=7, silence_ms=1000)))
    for command in (Shoot(7, 0, True), Shoot(7, 0, True), Shoot(8, 1, True), Drive(8, Mode.TIME), Drive(7, 9)):
        wire.ask(encode(command))
    assert len(wire.pulses) == 1


def test_the_flash_is_held_to_2_ms_and_5_percent_whatever_the_host_asks(board: Board) -> None:
    wire = Wire(board)
    wire.ask(encode(Configure(session=7, flash_width_us=60_000, silence_ms=1000)))
    wire.ask(encode(Drive(7, Mode.TIME)), 0.19)
    assert [pulse.flash_width_us for pulse in wire.pulses] == pytest.approx([2000] * 5, abs=5)
