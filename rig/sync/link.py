"""A serial port, and what to tell the crew when it won't open."""

import contextlib
import errno
import select
import termios
import time
from typing import Protocol

import serial

from rig.errors import DeviceError

_CFLAG = 2
_FIXES = {
    errno.ENOENT: "there is no such port. Plug it in, or correct `port` from /dev/serial/by-id/",
    errno.EACCES: "permission denied. Add this user to the group dialout, and log in again",
    errno.EAGAIN: "another program is using it. Close that program",
    errno.EBUSY: "another program is using it. Close that program",
}


class Link(Protocol):
    """A byte stream. `read` and `write` raise OSError when it has gone."""

    def open(self) -> None:
        """Connects, or raises DeviceError."""

    def read(self, timeout_s: float) -> bytes:
        """What has come, waiting up to `timeout_s` for something. While closed, it only waits."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class SerialLink:
    def __init__(self, device: str, port: str, baud: int) -> None:
        self._device = device
        self._port = port
        self._baud = baud
        self._serial: serial.Serial | None = None

    def open(self) -> None:
        if not self._port:
            raise DeviceError(f"{self._device}: no port is set. Set its `port` in rig.toml.")
        try:
            # With a write_timeout of 0, pyserial spins for ever on a full port.
            self._serial = serial.Serial(self._port, self._baud, timeout=0, write_timeout=0.05, exclusive=True)
            _hold_dtr(self._serial.fileno())
        except (OSError, ValueError, termios.error) as error:
            self.close()
            other = f"it can't be set up as a serial port ({error}). Check `port` in rig.toml"
            raise DeviceError(f"{self._device} on {self._port}: {_FIXES.get(error.args[0], other)}.") from error

    def read(self, timeout_s: float) -> bytes:
        if self._serial is None:
            time.sleep(timeout_s)
            return b""
        ready, _, _ = select.select([self._serial], [], [], timeout_s)
        return self._serial.read(65536) if ready else b""

    def write(self, data: bytes) -> None:
        # A write that times out is like one lost to noise, and is made good in the same way.
        if self._serial is not None:
            with contextlib.suppress(serial.SerialTimeoutException):
                self._serial.write(data)

    def close(self) -> None:
        port, self._serial = self._serial, None
        if port is not None:
            with contextlib.suppress(OSError):
                port.close()


def _hold_dtr(descriptor: int) -> None:
    """Keeps DTR up after the port closes. A pulse on it resets an Arduino or a QSB at the next open."""
    attributes = termios.tcgetattr(descriptor)
    attributes[_CFLAG] &= ~termios.HUPCL
    termios.tcsetattr(descriptor, termios.TCSANOW, attributes)
