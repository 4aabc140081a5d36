"""A device that takes commands as lines of text."""

from abc import abstractmethod

from sim.serial.emulator import Emulator


class TextEmulator(Emulator):
    _unfinished = b""

    def _answer_lines(self, now_ns: int, received: bytes) -> bytes:
        *lines, self._unfinished = (self._unfinished + received).split(b"\r")
        commands = [line.decode("ascii", "replace").strip() for line in lines]
        return "".join(self._answer(now_ns, command) for command in commands if command).encode()

    @abstractmethod
    def _answer(self, now_ns: int, command: str) -> str: ...
