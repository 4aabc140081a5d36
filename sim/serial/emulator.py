"""What every emulated serial device shares: a cable, a power supply and their faults."""

import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable

from calibration.odometry import Wheel

Position = Callable[[int], float]


class Emulator(ABC):
    """A device that does no I/O of its own. Its faults can be set from any thread."""

    def __init__(self, seed: int = 0) -> None:
        self.plugged = True
        self.unplugs = 0
        self._lock = threading.RLock()
        self._random = random.Random(seed)
        self._powered = True
        self._muted = False
        self._byte_error_rate = 0.0

    def exchange(self, now_ns: int, received: bytes = b"") -> bytes:
        """Runs until `now_ns`, takes the bytes that have just come, and returns those sent meanwhile."""
        with self._lock:
            sent = self._step(now_ns, self._spoil(received) if self.plugged else b"")
            return self._spoil(sent) if self.plugged and not self._muted else b""

    def set_noise(self, byte_error_rate: float) -> None:
        """Spoils, drops or doubles this share of the bytes, both ways."""
        self._byte_error_rate = byte_error_rate

    def set_mute(self, muted: bool) -> None:
        """Loses all that the device sends, while it still hears the host."""
        self._muted = muted

    def unplug(self, power_off: bool = False) -> None:
        """Makes the port vanish. A device that is fed from USB loses its power too."""
        with self._lock:
            self.plugged = False
            self.unplugs += 1
            self._powered &= not power_off

    def replug(self) -> None:
        with self._lock:
            if not self._powered:
                self._powered = True
                self.reset(power_cycle=True)
            self.plugged = True

    def reset(self, power_cycle: bool = False) -> None:
        with self._lock:
            self._restart(power_cycle)

    def pulse_dtr(self) -> None:  # noqa: B027
        """The host has opened the port with DTR down. Most devices don't care."""

    @abstractmethod
    def _step(self, now_ns: int, received: bytes) -> bytes: ...

    @abstractmethod
    def _restart(self, power_cycle: bool) -> None: ...

    def _spoil(self, data: bytes) -> bytes:
        if not self._byte_error_rate:
            return data
        spoilt = bytearray()
        for byte in data:
            if self._random.random() < self._byte_error_rate:
                spoilt += self._random.randbytes(self._random.choice((0, 1, 1, 2)))
            else:
                spoilt.append(byte)
        return bytes(spoilt)


class Shaft:
    """An encoder's shaft, turned by the vehicle through a wheel that may fail."""

    def __init__(self, wheel: Wheel, position_m: Position) -> None:
        self._counts_per_m = 1 / wheel.m_per_count
        self._position_m = position_m
        self._last_m: float | None = None
        self._grip = 1.0
        # Half way between two edges, so that rounding makes none at a standstill.
        self._counts = 0.5

    def counts(self, now_ns: int) -> float:
        position_m = self._position_m(now_ns)
        if self._last_m is not None:
            self._counts += (position_m - self._last_m) * self._counts_per_m * self._grip
        self._last_m = position_m
        return self._counts

    def slip(self, share_lost: float) -> None:
        self._grip = 1 - share_lost

    def kill(self) -> None:
        self._grip = 0.0

    def reverse(self) -> None:
        """As if A and B were swapped."""
        self._grip = -1.0

    def mend(self) -> None:
        self._grip = 1.0
