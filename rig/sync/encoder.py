"""An encoder on the host, read in a thread of its own so that it never holds up the controller."""

import threading
import time
from collections import deque
from typing import Protocol

import msgspec

from rig.errors import DeviceError
from rig.sync.timebase import Moment

_POLL_S = 0.01
_RETRY_S = 0.1
_TRIES = 3


class Reading(msgspec.Struct, frozen=True):
    """The device's own count. After it has `restarted`, the count bears no relation to those before."""

    value: int
    moment: Moment
    restarted: bool = False


class Counter(Protocol):
    """A make of encoder. Its calls wait for the device, and raise DeviceError."""

    @property
    def modulus(self) -> int: ...

    def open(self) -> None: ...

    def read(self) -> Reading: ...

    def close(self) -> None: ...


class HostEncoder(Protocol):
    """Readings with no waiting."""

    @property
    def modulus(self) -> int: ...

    def open(self) -> None:
        """Connects, or raises DeviceError. After that it reconnects by itself."""

    def take(self) -> list[Reading]:
        """The readings since the last call."""

    def close(self) -> None: ...


class PolledEncoder:
    def __init__(self, counter: Counter) -> None:
        self.modulus = counter.modulus
        self._counter = counter
        self._readings: deque[Reading] = deque(maxlen=10_000)
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def open(self) -> None:
        self._connect()
        self._closing.clear()
        self._thread = threading.Thread(target=self._poll, name="host encoder", daemon=True)
        self._thread.start()

    def take(self) -> list[Reading]:
        return [self._readings.popleft() for _ in range(len(self._readings))]

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()
        self._counter.close()

    def _connect(self) -> None:
        self._counter.close()
        self._counter.open()
        self._read()

    def _read(self) -> None:
        for tries_left in reversed(range(_TRIES)):
            try:
                self._readings.append(self._counter.read())
            except DeviceError:
                if not tries_left or self._closing.is_set():
                    raise
            else:
                return

    def _poll(self) -> None:
        step, pause_s = self._read, _POLL_S
        while not self._closing.wait(pause_s):
            try:
                step()
                step, pause_s = self._read, _POLL_S
            except DeviceError:
                step, pause_s = self._connect, _RETRY_S


def since(sent_ns: int) -> Moment:
    """When a device took the reading that has just come: at some time after it was asked."""
    return Moment.between(sent_ns, time.monotonic_ns())
