"""Finds the files that a list names. One made on Windows has backslashes, a drive, and any letter case."""

import unicodedata
from collections import defaultdict
from functools import cached_property
from os.path import isfile
from pathlib import Path, PureWindowsPath

from calibration.errors import InputError


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._listed_as: dict[Path, PureWindowsPath] = {}

    def find(self, name: str) -> Path:
        """Of a whole path from another computer, the longest end that is in the folder counts."""
        written = PureWindowsPath(name)
        if isfile(path := self._path / name.replace("\\", "/")):  # noqa: PTH113  Path's raises for a long name
            return path
        parts = tuple(map(_folded, written.parts))
        ends = (parts[start:] for start in range(len(parts) if written.anchor else 1))
        if not (found := next(filter(None, map(self._files.get, ends)), None)):
            raise InputError(f"there is no {path}. Correct the name, or delete the line.")
        if len(found) > 1:
            raise InputError(f"{name} could be {found[0]} or {found[1]}. Write the one meant.")
        if written.anchor and (other := self._listed_as.setdefault(found[0], written)) != written:
            raise InputError(f"{found[0]} could be {other} or {written}. Give paths from the list's own folder.")
        return found[0]

    @cached_property
    def _files(self) -> dict[tuple[str, ...], list[Path]]:
        files = defaultdict(list)
        for path in sorted(self._path.rglob("*")):
            files[tuple(map(_folded, path.parts[len(self._path.parts) :]))].append(path)
        return files


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
