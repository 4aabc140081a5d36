"""Recipes and presets, read from TOML."""

from pathlib import Path
from typing import Any

import msgspec

from models.errors import ModelInputError
from models.reading import read_text

MAX_MIB = 1


def read_settings(path: Path, kind: Any) -> Any:
    try:
        return msgspec.toml.decode(read_text(path, MAX_MIB), type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise ModelInputError(f"{path}: {error}. Mind letter case, and use decimal points.") from error
