"""All that a job has had to tell its crew. A badly cracked tunnel gives thousands, so the older ones are compressed."""

import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec

from rig.events import Alarm

Placed = tuple[Alarm, int | None]  # with the encoder count at which it was raised, if that is known

_BLOCK = 256


class Notices:
    """It only grows. Any thread or signal handler may read it and add to it, as each step is one change to a list."""

    def __init__(self) -> None:
        self._items: list[Placed | bytes] = []  # each of a compressed block's places holds that block
        self._compressed = 0

    def append(self, alarm: Alarm, count: int | None = None) -> None:
        self._items.append((alarm, count))

    def extend(self, alarms: Iterable[Alarm]) -> None:
        for alarm in alarms:
            self.append(alarm)

    def compress(self) -> None:
        """For one thread only."""
        while len(self._items) >= self._compressed + 2 * _BLOCK:
            block = slice(self._compressed, self._compressed + _BLOCK)
            self._items[block] = [zlib.compress(msgspec.msgpack.encode(self._items[block]))] * _BLOCK
            self._compressed += _BLOCK

    def placed(self, first: int) -> Iterator[Placed]:
        for index, item in enumerate(self._items[first:], first):
            yield _expanded(item)[index % _BLOCK] if isinstance(item, bytes) else item

    def __getitem__(self, onward: slice) -> list[Alarm]:
        """As `notices[first:]`."""
        return [alarm for alarm, _ in self.placed(onward.start)]

    def __iter__(self) -> Iterator[Alarm]:
        return (alarm for alarm, _ in self.placed(0))


@lru_cache(1)
def _expanded(block: bytes) -> list[Placed]:
    return msgspec.msgpack.decode(zlib.decompress(block), type=list[Placed])
