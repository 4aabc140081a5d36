"""How a failure is put to the user."""

import errno
import os
import sqlite3
import traceback

from calibration.errors import InputError
from models.errors import BackendError, ModelInputError
from rig.errors import DeviceError

_READ_ONLY = "Work on a copy, on a disk that can be written to."


class JobError(Exception):
    """A job or a check failed. The message names the cause."""


class StoppedError(JobError):
    """The job was told to stop before it had started."""


def is_bad_input(error: BaseException) -> bool:
    return isinstance(error, InputError | ModelInputError) or _is_bad_name(error)


def describe(error: BaseException) -> str:
    """A line or two. TUNNELRIG_DEBUG=1 prints the traceback as well."""
    if os.environ.get("TUNNELRIG_DEBUG"):
        traceback.print_exception(error)
    if _is_bad_name(error):
        return "A run's or result's path has a name that isn't UTF-8, so it can't be stored. Rename that folder."
    if is_bad_input(error) or isinstance(error, JobError | DeviceError | BackendError):
        return str(error)
    # The second is how OpenCV says so.
    if isinstance(error, MemoryError) or "Insufficient memory" in str(error):
        return "Out of memory. Free some, or work on smaller images or a shorter stretch."
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
        return f"{cause} {_READ_ONLY}" if error.errno == errno.EROFS else cause
    if getattr(error, "sqlite_errorname", "").startswith("SQLITE_READONLY"):
        return f"The result is read-only. {_READ_ONLY}"
    if isinstance(error, sqlite3.OperationalError):
        return f"The result can't be written: {error}. Check its disk, and replay the run."
    cause = str(error).strip().partition("\n")[0]
    return f"Unexpected {type(error).__name__}: {cause}. Set TUNNELRIG_DEBUG=1 to see where."


def _is_bad_name(error: BaseException) -> bool:
    """Python holds the bytes of such a name as surrogates, which JSON and SQLite refuse."""
    return isinstance(error, UnicodeEncodeError) and error.encoding == "utf-8"
