"""A stage's queue of encoded messages."""

import contextlib
import os
import tempfile
from collections import deque
from collections.abc import Reversible
from typing import IO

_LENGTH_BYTES = 4


class Backlog:
    """First in, first out. At most `limit` messages wait in memory, and the rest in a nameless file.

    While that file's disk is full they wait in memory too, as recording mustn't end for it.
    """

    def __init__(self, limit: int = 256) -> None:
        self._limit = limit
        self._memory: deque[bytes] = deque()
        self._unspilled: deque[bytes] = deque()
        self._file: IO[bytes] | None = None
        self._spilled = 0
        self._read_at = self._write_at = 0

    def __len__(self) -> int:
        return len(self._memory) + self._spilled + len(self._unspilled)

    @property
    def full(self) -> bool:
        return len(self) >= self._limit

    def push(self, message: bytes) -> None:
        if not (self._spilled or self._unspilled or self.full):
            self._memory.append(message)
            return
        self._unspilled.append(message)
        with contextlib.suppress(OSError):
            while self._unspilled and self._spill(self._unspilled[0]):
                self._unspilled.popleft()

    def put_back(self, messages: Reversible[bytes]) -> None:
        self._memory.extendleft(reversed(messages))

    def pop(self) -> bytes:
        if not self._memory and self._file:
            while self._spilled and len(self._memory) < self._limit:
                self._memory.append(self._read(self._file, int.from_bytes(self._read(self._file, _LENGTH_BYTES))))
                self._spilled -= 1
            if not self._spilled:
                self._close_file()
        return (self._memory or self._unspilled).popleft()

    def clear(self) -> None:
        self._memory.clear()
        self._unspilled.clear()
        self._close_file()

    def _spill(self, message: bytes) -> bool:
        self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        data = len(message).to_bytes(_LENGTH_BYTES) + message
        if os.pwrite(self._file.fileno(), data, self._write_at) < len(data):
            return False
        self._write_at += len(data)
        self._spilled += 1
        return True

    def _read(self, file: IO[bytes], size: int) -> bytes:
        self._read_at += size
        return os.pread(file.fileno(), size, self._read_at - size)

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._spilled, self._read_at, self._write_at = None, 0, 0, 0
