"""An emulator on a pty, in real time."""

import contextlib
import os
import select
import termios
import threading
import time
import tty
from pathlib import Path
from typing import Self

from sim.serial.emulator import Emulator

_TICK_S = 0.002
_CFLAG = 2


class PtyPort:
    """`path` is a link to the pty that goes and returns with the device, as in /dev/serial/by-id/.

    A pty has no DTR, so it is inferred: a real port drops it on closing unless HUPCL is cleared.
    """

    def __init__(self, emulator: Emulator, path: Path) -> None:
        self.path = path
        self._emulator = emulator
        self._master: int | None = None
        self._unplugs = emulator.unplugs
        self._dtr = False
        self._closing = threading.Event()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._serve, name=f"emulator on {path.name}", daemon=True)

    def __enter__(self) -> Self:
        self._follow_plug()
        self._emulator.exchange(time.monotonic_ns())
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    def _serve(self) -> None:
        try:
            while not self._closing.is_set():
                self._follow_plug()
                received = self._receive()
                sent = self._emulator.exchange(time.monotonic_ns(), received or b"")
                if sent and received is not None and self._master is not None:
                    with contextlib.suppress(OSError):  # A full buffer loses bytes, as a real one does.
                        os.write(self._master, sent)
        except Exception as error:
            self._failure = error
        finally:
            self._remove()

    def _receive(self) -> bytes | None:
        """None while no host has the port open."""
        if self._master is not None:
            try:
                ready, _, _ = select.select([self._master], [], [], _TICK_S)
                received = os.read(self._master, 65536) if ready else b""
            except BlockingIOError:
                return b""
            except OSError:
                self._dtr &= not termios.tcgetattr(self._master)[_CFLAG] & termios.HUPCL
            else:
                if not self._dtr:
                    self._dtr = True
                    self._emulator.pulse_dtr()
                return received
        time.sleep(_TICK_S)
        return None

    def _follow_plug(self) -> None:
        if self._unplugs != self._emulator.unplugs:
            self._unplugs = self._emulator.unplugs
            self._remove()
        if self._master is None and self._emulator.plugged:
            self._master, slave = os.openpty()
            os.set_blocking(self._master, False)
            tty.setraw(slave)
            attributes = termios.tcgetattr(slave)
            attributes[_CFLAG] |= termios.HUPCL
            termios.tcsetattr(slave, termios.TCSANOW, attributes)
            name = os.ttyname(slave)
            os.close(slave)
            self._dtr = False
            self.path.symlink_to(name)

    def _remove(self) -> None:
        if self._master is not None:
            self.path.unlink(missing_ok=True)
            os.close(self._master)
            self._master = None
