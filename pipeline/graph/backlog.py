"""A stage's queue of encoded messages."""

import os
import tempfile
from collections import deque
from collections.abc import Reversible
from typing import IO

_LENGTH_BYTES = 4


class Backlog:
    """First in, first out. At most `limit` messages wait in memory, and the rest in a nameless file."""

    def __init__(self, limit: int = 256) -> None:
        self._limit = limit
        self._memory: deque[bytes] = deque()
        self._file: IO[bytes] | None = None
        self._spilled = 0
        self._read_at = 0

    def __len__(self) -> int:
        return len(self._memory) + self._spilled

    @property
    def full(self) -> bool:
        return len(self) >= self._limit

    def push(self, message: bytes) -> None:
        if not self._spilled and not self.full:
            self._memory.append(message)
            return
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        self._file.seek(0, os.SEEK_END)
        self._file.write(len(message).to_bytes(_LENGTH_BYTES) + message)
        self._spilled += 1

    def put_back(self, messages: Reversible[bytes]) -> None:
        self._memory.extendleft(reversed(messages))

    def pop(self) -> bytes:
        if not self._memory and self._file:
            self._file.seek(self._read_at)
            while self._spilled and len(self._memory) < self._limit:
                self._memory.append(self._file.read(int.from_bytes(self._file.read(_LENGTH_BYTES))))
                self._spilled -= 1
            self._read_at = self._file.tell()
            if not self._spilled:
                self._close_file()
        return self._memory.popleft()

    def clear(self) -> None:
        self._memory.clear()
        self._close_file()

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._spilled, self._read_at = None, 0, 0
