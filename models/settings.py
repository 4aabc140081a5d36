"""Recipes and presets, read from TOML."""

from pathlib import Path
from typing import Any

import msgspec

from models.errors import ModelInputError


def read_settings(path: Path, kind: Any) -> Any:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=kind)
    except OSError as error:
        raise ModelInputError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise ModelInputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    except msgspec.DecodeError as error:
        raise ModelInputError(f"{path}: {error}. Correct it there.") from error
