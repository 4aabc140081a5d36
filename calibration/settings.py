"""Typed settings, read from TOML with unknown keys refused."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from calibration.errors import InputError

T = TypeVar("T")

# TOML can spell inf and nan; an upper bound refuses both.
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
NotNegative = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Finite = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a settings file. A ValueError from `__post_init__` is reported against that table."""


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}. Correct that line.") from error


def convert(table: dict[str, Any], kind: type[T], path: Path) -> T:
    """`table` as `kind`, or an error that names the key in `path`."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        # People count tables from one.
        key = re.sub(r"\[(\d+)\]", lambda match: f" #{int(match[1]) + 1}", key.rstrip("`"))
        cause = cause.replace("Object contains unknown field", "unknown key")
        cause = cause.replace("Object missing required field", "missing key")
        where = f"{path}: {key}" if key else str(path)
        raise InputError(f"{where}: {cause}. Correct it there.") from error
