"""Where a run's answers wait until all are in. Until then its result is untouched, so it never mixes two analyses."""

import fcntl
import os
from collections.abc import Collection
from pathlib import Path

import msgspec
import zstandard

from pipeline.errors import JobError
from pipeline.reprocessing.orders import Answer

FOLDER = ".reprocessing"


class Shelf:
    """One command has it at a time."""

    def __init__(self, result: Path) -> None:
        self._folder = result / FOLDER
        self._folder.mkdir(exist_ok=True)
        self._lock = (self._folder / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise JobError(f"Another reprocess is writing {result}. Let it finish.") from None

    def put(self, name: str, answer: Answer) -> None:
        with self._path(name).open("wb") as file:
            file.write(zstandard.ZstdCompressor(write_checksum=True).compress(msgspec.msgpack.encode(answer)))
            file.flush()
            os.fsync(file.fileno())

    def get(self, name: str) -> Answer | None:
        """None unless it is there and whole."""
        try:
            return msgspec.msgpack.decode(zstandard.decompress(self._path(name).read_bytes()), type=Answer)
        except FileNotFoundError, zstandard.ZstdError:
            return None

    def keep_only(self, names: Collection[str]) -> None:
        for path in self._folder.glob("*.answer"):
            if path.stem not in names:
                path.unlink()

    def seal(self, stamp: str) -> None:
        """The answers are in the result, which `stamp` describes."""
        (self._folder / "finished").write_text(stamp)
        self.keep_only(())

    def is_sealed(self, stamp: str) -> bool:
        path = self._folder / "finished"
        return path.exists() and path.read_bytes() == stamp.encode()

    def close(self) -> None:
        self._lock.close()

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.answer"
