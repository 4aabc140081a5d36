"""A Modbus RTU encoder."""

import math
import struct

from calibration.odometry import Wheel
from rig.sync.settings import ModbusSettings
from sim.serial.emulator import Emulator, Position, Shaft

_REQUEST = struct.Struct(">BBHH")
_REQUEST_BYTES = _REQUEST.size + 2
_FUNCTIONS = {"holding": 3, "input": 4}
_ILLEGAL_FUNCTION = 1
_ILLEGAL_ADDRESS = 2


class ModbusEmulator(Emulator):
    """An absolute encoder, whose count outlasts a reset. `start_value` can put it near its wrap."""

    def __init__(
        self,
        wheel: Wheel,
        position_m: Position,
        settings: ModbusSettings | None = None,
        start_value: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__(seed)
        self.shaft = Shaft(wheel, position_m)
        self._settings = settings or ModbusSettings()
        self._start_value = start_value
        self._unread = b""

    def _restart(self, power_cycle: bool) -> None:
        self._unread = b""

    def _step(self, now_ns: int, received: bytes) -> bytes:
        value = (self._start_value + math.floor(self.shaft.counts(now_ns))) % self._settings.wraps_at
        # A pty has no silences to mark frames, so a request is the last bytes, if their CRC fits.
        self._unread = (self._unread + received)[-_REQUEST_BYTES:]
        request = self._unread[: _REQUEST.size]
        if len(self._unread) < _REQUEST_BYTES or _with_crc(request) != self._unread:
            return b""
        self._unread = b""
        address, function, register, words = _REQUEST.unpack(request)
        if address != self._settings.address:
            return b""
        return _with_crc(bytes([address]) + self._answer(function, register, words, value))

    def _answer(self, function: int, register: int, words: int, value: int) -> bytes:
        settings = self._settings
        first = register - settings.register
        if function != _FUNCTIONS[settings.table]:
            return bytes([function | 0x80, _ILLEGAL_FUNCTION])
        if first < 0 or first + words > settings.words:
            return bytes([function | 0x80, _ILLEGAL_ADDRESS])
        registers = [value >> 16 * index & 0xFFFF for index in range(settings.words)]
        if settings.word_order == "high_first":
            registers.reverse()
        return struct.pack(f">BB{words}H", function, 2 * words, *registers[first : first + words])


def _with_crc(body: bytes) -> bytes:
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xA001 if crc & 1 else 0)
    return body + crc.to_bytes(2, "little")
