"""A Gardasoft-style serial flash controller."""

import re

from rig.sync.gardasoft import FlashPulse
from sim.serial.text import TextEmulator

_NUMBER = r"(\d+\.?\d*)"
_SHORTEST_US = 20.0
_INVALID_VALUE, _UNKNOWN_COMMAND, _ADJUSTED = 1, 2, 5


class GardasoftEmulator(TextEmulator):
    """`pulses` holds the channels in pulse mode. It cuts what is out of range, and says `Err 5`."""

    def __init__(self, channels: int = 2, max_brightness_percent: float = 500.0, seed: int = 0) -> None:
        super().__init__(seed)
        self.pulses: dict[int, FlashPulse] = {}
        self._channels = range(1, channels + 1)
        self._max_brightness_percent = max_brightness_percent
        self._last_error = 0

    def _restart(self, power_cycle: bool) -> None:
        self.pulses = {}

    def _step(self, now_ns: int, received: bytes) -> bytes:
        return self._answer_lines(now_ns, received)

    def _answer(self, now_ns: int, command: str) -> str:
        return "".join(f"{line}\r\n" for line in self._obey(command)) + ">"

    def _obey(self, command: str) -> list[str]:
        if command == "VR":
            return ["RT220 (HW001) V001"]
        if command == "ST":
            return [self._status(channel) for channel in self._channels]
        if command == "GR":
            error, self._last_error = self._last_error, 0
            return [f"Err {error}"] if error else []
        match = re.fullmatch(rf"RT(\d+),{_NUMBER},{_NUMBER},{_NUMBER}", command)
        if not match:
            return self._fail(_UNKNOWN_COMMAND)
        if int(match[1]) not in self._channels:
            return self._fail(_INVALID_VALUE)
        wanted = FlashPulse(float(match[2]) * 1000, float(match[3]) * 1000, float(match[4]))
        self.pulses[int(match[1])] = actual = FlashPulse(
            max(wanted.width_us, _SHORTEST_US),
            max(wanted.delay_us, _SHORTEST_US),
            min(wanted.brightness_percent, self._max_brightness_percent),
        )
        return [] if actual == wanted else self._fail(_ADJUSTED)

    def _fail(self, error: int) -> list[str]:
        self._last_error = error
        return [f"Err {error}"]

    def _status(self, channel: int) -> str:
        pulse = self.pulses.get(channel, FlashPulse(1000, 1000, 50))
        return (
            f"CH {channel},MD {int(channel in self.pulses)},S {pulse.brightness_percent:.1f}, 0.0,"
            f"DL {pulse.delay_us / 1000:.3f}ms,PU {pulse.width_us / 1000:.3f}ms"
        )
