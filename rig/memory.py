"""Files that are only in memory. Having no name, they can't be left behind."""

import ctypes

_CLOSE_ON_EXEC = 1


def memory_file(label: str) -> int:
    """Its descriptor. conda-forge's Python is built without os.memfd_create."""
    return int(ctypes.CDLL(None).memfd_create(label.encode(), _CLOSE_ON_EXEC))
