"""A US Digital QSB quadrature counter, as far as polling it goes."""

import math
import re

from calibration.odometry import Wheel
from sim.serial.emulator import Position, Shaft
from sim.serial.text import TextEmulator

_COUNT_MODE = 0x03
_COUNT = 0x0E
_ANSWER_FORMAT = 0x15
_MODULO = 0x0C
_LINE_FEED, _RETURN, _TIME, _SPACES = 1, 2, 4, 8
_AS_DELIVERED = {_COUNT_MODE: 0x4F, _ANSWER_FORMAT: _LINE_FEED | _RETURN | _SPACES}
_CLOCK_HZ = 512


class QsbEmulator(TextEmulator):
    """It counts modulo 500 until told not to, and again after a reset. Once free, it adds `start_value`."""

    def __init__(self, wheel: Wheel, position_m: Position, start_value: int = 0, seed: int = 0) -> None:
        super().__init__(seed)
        self.shaft = Shaft(wheel, position_m)
        self._start_value = start_value
        self._edges = self._count = 0
        self._registers = dict(_AS_DELIVERED)

    def pulse_dtr(self) -> None:
        self.reset()

    def _restart(self, power_cycle: bool) -> None:
        self._count = 0
        self._registers = dict(_AS_DELIVERED)

    def _step(self, now_ns: int, received: bytes) -> bytes:
        before, self._edges = self._edges, math.floor(self.shaft.counts(now_ns))
        self._count += self._edges - before
        if self._counts_modulo:
            self._count %= 500
        return self._answer_lines(now_ns, received)

    @property
    def _counts_modulo(self) -> bool:
        return self._registers[_COUNT_MODE] & _MODULO == _MODULO

    def _answer(self, now_ns: int, command: str) -> str:
        match = re.fullmatch(r"([RW])([0-9A-F]{2})([0-9A-F]{0,8})", command)
        if not match:
            return self._format("x", 0, 0, now_ns)
        verb, register, data = match[1], int(match[2], 16), match[3]
        if verb == "R" and register == _COUNT:
            count = self._count + (0 if self._counts_modulo else self._start_value)
            return self._format("r", register, count % 2**32, now_ns)
        if register not in self._registers or (verb == "W") != bool(data):
            return self._format("e", register, 0, now_ns)
        if data:
            self._registers[register] = int(data, 16)
        return self._format(verb.lower(), register, self._registers[register], now_ns)

    def _format(self, verb: str, register: int, value: int, now_ns: int) -> str:
        style = self._registers[_ANSWER_FORMAT]
        fields = [verb, f"{register:02X}", f"{value:08X}"]
        if style & _TIME:
            fields.append(f"{now_ns * _CLOCK_HZ // 10**9 % 2**32:08X}")
        ending = "\r" * bool(style & _RETURN) + "\n" * bool(style & _LINE_FEED)
        return (" " if style & _SPACES else "").join([*fields, "!"]) + ending
