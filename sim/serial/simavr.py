"""The compiled firmware under simavr, as a board for the controller emulator."""

import ctypes
from ctypes import c_char_p, c_double, c_int, c_uint64, c_void_p
from pathlib import Path

import msgspec

from rig.firmware.build import build_firmware
from rig.toolchain import run_tool
from sim.serial.board import WirePulse

_NS_PER_CYCLE = 62.5
# As harness.c has them.
_QUEUE_BYTES = 65536
_MAX_PULSES = 256


class SimavrBuild(msgspec.Struct, frozen=True):
    firmware: Path
    harness: Path


def build_simavr(out: Path) -> SimavrBuild:
    """Compiles the firmware and the harness into the folder `out`, or raises BuildError."""
    firmware, harness = build_firmware(out), out / "harness.so"
    source = Path(__file__).with_name("harness.c")
    command: list[str | Path] = ["cc", "-O2", "-Wall", "-shared", "-fPIC", source, "-o", harness]
    run_tool([*command, "-lsimavr", "-lelf", "-lm"], "gcc libsimavr-dev libelf-dev")
    return SimavrBuild(firmware, harness)


class SimavrBoard:
    """It runs the very file that is flashed, cycle by cycle, and only as far as it is told to."""

    def __init__(self, build: SimavrBuild) -> None:
        self._firmware = build.firmware
        self._board: int | None = None
        self._pulses = (c_uint64 * 3 * _MAX_PULSES)()
        self._sent = ctypes.create_string_buffer(_QUEUE_BYTES)
        self._harness = harness = ctypes.CDLL(str(build.harness))
        harness.board_open.argtypes = [c_char_p, c_double, c_void_p]
        harness.board_open.restype = c_void_p
        harness.board_run.argtypes = [c_void_p, c_uint64, c_double, c_void_p]
        harness.board_exchange.argtypes = [c_void_p, c_char_p, c_int, c_char_p]
        harness.board_close.argtypes = [c_void_p]

    def boot(self, shaft_counts: float, keep_memory: bool) -> None:
        board = self._harness.board_open(bytes(self._firmware), shaft_counts, self._board if keep_memory else None)
        if board is None:
            raise RuntimeError(f"simavr can't read {self._firmware}")
        self.close()
        self._board = board

    def run(self, until_ns: int, shaft_counts: float) -> list[WirePulse]:
        pulses = self._harness.board_run(self._board, round(until_ns / _NS_PER_CYCLE), shaft_counts, self._pulses)
        if pulses < 0:
            raise RuntimeError("the firmware crashed under simavr")
        return [WirePulse(*(round(cycles * _NS_PER_CYCLE) for cycles in pulse)) for pulse in self._pulses[:pulses]]

    def exchange(self, received: bytes) -> bytes:
        size = self._harness.board_exchange(self._board, received, len(received), self._sent)
        return ctypes.string_at(self._sent, size)

    def close(self) -> None:
        if self._board is not None:
            self._harness.board_close(self._board)
            self._board = None
