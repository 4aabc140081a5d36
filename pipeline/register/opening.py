"""Opens a result's database, which may have come from someone else, or lie on read-only media."""

import os
import sqlite3
from pathlib import Path

from calibration.errors import InputError
from models.reading import require_inside
from pipeline.register.schema import VERSION

# Files are renamed into their places, which replaces a link. These are the ones that are opened, or written into.
_WRITTEN = ("*.sqlite*", ".*.partial", "report*", ".reprocessing*", ".reprocessing/*")
_CACHE_KIB = 512  # the kernel caches the file too, and for every process at once
_PROGRAMS = "SELECT type, name FROM sqlite_master WHERE type IN ('trigger', 'view') OR rootpage = 0"


def connect(path: Path) -> sqlite3.Connection:
    require_inside(path.parent, *_WRITTEN)
    database = sqlite3.connect(path.absolute().as_uri() + _mode(path), uri=True, timeout=30, check_same_thread=False)
    database.execute("PRAGMA trusted_schema = OFF")
    database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    if program := database.execute(_PROGRAMS).fetchone():
        database.close()
        raise InputError(f"{path} holds the {program[0]} {program[1]!r}, which tunnelrig didn't make. Drop it.")
    if (version := database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
        database.close()
        raise InputError(f"{path.parent}: result format {version} is newer than {VERSION}. Upgrade tunnelrig.")
    return database


def _mode(path: Path) -> str:
    """SQLite can't read a database in WAL mode without making files beside it, unless told that it won't change."""
    if os.access(path.parent, os.W_OK) or not path.exists():
        return ""
    # That would pass over a log, which holds the latest changes.
    return "?mode=ro" if path.with_name(f"{path.name}-wal").exists() else "?immutable=1"
