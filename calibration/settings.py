"""Typed settings, read from TOML with unknown keys refused."""

import io
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec

from calibration.errors import InputError
from calibration.hints import syntax_fix, value_fix

MAX_MIB = 1

# TOML can spell inf and nan; an upper bound refuses both.
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
NotNegative = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Finite = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a settings file. A ValueError from `__post_init__` is reported against that table."""


def read_text(path: Path, most_mib: int = MAX_MIB) -> str:
    try:
        with path.open("rb") as file:
            stored = file.read((most_mib << 20) + 1)
        if len(stored) > most_mib << 20:
            raise InputError(f"{path} is over {most_mib} MiB, the limit for such a file. Check that it is one.")
        return io.TextIOWrapper(io.BytesIO(stored), "utf-8-sig").read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}. {syntax_fix(text, str(error))}") from error


def convert[T](table: dict[str, Any], kind: type[T], path: Path) -> T:
    """`table` as `kind`, or an error that names the key in `path`."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        fix = value_fix(kind, key, cause)
        # People count tables from one.
        key = re.sub(r"\[(\d+)\]", lambda match: f" #{int(match[1]) + 1}", key.rstrip("`"))
        cause = cause.replace("Object contains unknown field", "unknown key")
        cause = cause.replace("Object missing required field", "missing key")
        where = f"{path}: {key}" if key else str(path)
        raise InputError(f"{where}: {cause}. {fix}") from error


def beside(path: Path, name: str) -> Path:
    """The file that the settings in `path` name, perhaps with Windows's backslashes."""
    if not name.isprintable():
        raise InputError(f"{path}: {name!r} isn't a file's name. In double quotes, write / and not a backslash.")
    return path.parent / name.replace("\\", "/")
