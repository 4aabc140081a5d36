"""A table of a result that has a row for each frame. A night's rows are too many to read at once."""

import sqlite3
from collections.abc import Callable, Iterator

_PAGE = 32


class ByFrame[T]:
    """Between pages it holds no cursor, so a slow reader keeps no writer or checkpoint waiting."""

    def __init__(self, database: sqlite3.Connection, source: str, decode: Callable[[bytes], T]) -> None:
        """`source` is "column FROM table"."""
        self._database, self._source, self._decode = database, source, decode

    def get(self, key: tuple[int, int], /) -> T | None:
        """By trigger and camera."""
        found = self._database.execute(f"SELECT {self._source} WHERE trigger = ? AND camera = ?", key).fetchall()
        return self._decode(found[0][0]) if found else None

    def values(self, first: int = 0, last: int = 2**62, camera: int | None = None) -> Iterator[T]:
        """Those from one trigger to another, in order."""
        chosen = "(trigger, camera) > (?, ?) AND trigger <= ?" + ("" if camera is None else f" AND camera = {camera:d}")
        query = f"SELECT trigger, camera, {self._source} WHERE {chosen} ORDER BY trigger, camera LIMIT {_PAGE}"
        after = first, -1
        while page := self._database.execute(query, (*after, last)).fetchall():
            after = page[-1][:2]
            yield from (self._decode(row[2]) for row in page)

    def __len__(self) -> int:
        return int(self._database.execute(f"SELECT count(*) FROM (SELECT {self._source})").fetchone()[0])
