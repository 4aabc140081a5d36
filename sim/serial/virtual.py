"""Emulators in virtual time: waiting for a device is what moves the clock."""

import math

from rig.errors import DeviceError
from rig.sync.encoder import Reading
from rig.sync.timebase import Moment
from sim.serial.controller import MAX_STEP_NS
from sim.serial.emulator import Emulator, Shaft

_LATENCY_NS = 1_000_000


class VirtualLink:
    """A link and a clock for `SerialSync(config, link, link.now_ns)`."""

    def __init__(self, emulator: Emulator, start_ns: int = 0) -> None:
        self._emulator = emulator
        self._now_ns = start_ns
        self._step_ns = _LATENCY_NS
        self._opened_after: int | None = None
        self._to_device = b""
        self._to_host = b""
        emulator.exchange(start_ns)

    def now_ns(self) -> int:
        return self._now_ns

    def wait(self, duration_s: float) -> None:
        """Lets time pass while the host does nothing."""
        until_ns = self._now_ns + round(duration_s * 1e9)
        while self._now_ns < until_ns:
            self._step(until_ns)

    def open(self) -> None:
        if not self._emulator.plugged:
            raise DeviceError("controller on a virtual port: there is no such port. Plug it in.")
        self._opened_after = self._emulator.unplugs
        self._to_host = b""

    def read(self, timeout_s: float) -> bytes:
        self._check()
        until_ns = self._now_ns + round(timeout_s * 1e9)
        while self._now_ns < until_ns and not self._to_host:
            self._step(until_ns)
        data, self._to_host = self._to_host, b""
        return data

    def write(self, data: bytes) -> None:
        self._check()
        self._to_device += data
        self._step_ns = _LATENCY_NS

    def close(self) -> None:
        self._opened_after = None
        self._to_host = b""

    def _check(self) -> None:
        if self._opened_after not in (None, self._emulator.unplugs):
            raise OSError("the virtual port has gone")

    def _step(self, until_ns: int) -> None:
        """Steps are short after a command, so that its answer is prompt, and then grow to save work."""
        self._now_ns = min(until_ns, self._now_ns + self._step_ns)
        self._step_ns = min(self._step_ns + _LATENCY_NS, MAX_STEP_NS)
        received, self._to_device = self._to_device, b""
        sent = self._emulator.exchange(self._now_ns, received)
        if self._opened_after is not None:
            self._to_host += sent


class VirtualEncoder:
    """A host encoder for `SerialSync`, read early in each 20 ms poll. Set `answering` false to unplug it."""

    _POLL_NS = 20_000_000

    def __init__(self, shaft: Shaft, link: VirtualLink, modulus: int = 2**32, start_value: int = 0) -> None:
        self.shaft = shaft
        self.modulus = modulus
        self.answering = True
        self._link = link
        self._start_value = start_value
        self._asked_ns = link.now_ns()

    def open(self) -> None:
        self._asked_ns = self._link.now_ns()

    def take(self) -> list[Reading]:
        readings = []
        while (answered_ns := self._asked_ns + self._POLL_NS) <= self._link.now_ns():
            value = self._start_value + math.floor(self.shaft.counts(self._asked_ns + self._POLL_NS // 4))
            readings.append(Reading(value % self.modulus, Moment.between(self._asked_ns, answered_ns)))
            self._asked_ns = answered_ns
        return readings if self.answering else []

    def close(self) -> None:
        pass
