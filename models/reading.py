"""Reads files that came from elsewhere: within a limit of size, and without being led out of their folder."""

import os
import stat
from pathlib import Path

from models.errors import ModelInputError


def read_bytes(path: Path, most_mib: int) -> bytes:
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise ModelInputError(f"{path} isn't an ordinary file. Check the path.")
        if status.st_size > most_mib << 20:
            raise ModelInputError(f"{path} is over {most_mib} MiB, the limit for such a file. Check that it is one.")
        return path.read_bytes()
    except OSError as error:
        raise ModelInputError(f"{path}: {error.strerror}. Check the path.") from error


def read_text(path: Path, most_mib: int) -> str:
    try:
        return read_bytes(path, most_mib).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ModelInputError(f"{path}: isn't UTF-8 text. Save it as UTF-8.") from error


def require_inside(folder: Path, *patterns: str) -> None:
    """None of the files that match leads outside `folder`. Patterns need a `*`, or they miss a link to nothing."""
    for path in (path for pattern in patterns for path in folder.glob(pattern) if path.is_symlink()):
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
            raise ModelInputError(f"{path} is a link that leads out of {folder}. Put a copy in its place.")
