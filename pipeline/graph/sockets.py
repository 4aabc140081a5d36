"""Sockets with no name, so that nothing is left in /tmp however the job ends.

Like the ring, one is reached through this process's descriptor in /proc, which only the same user may open.
"""

import os
import tempfile


def private_folder() -> tempfile.TemporaryDirectory[str]:
    """To bind a socket in. Its path may be only 107 bytes long, which rules out a deep TMPDIR."""
    return tempfile.TemporaryDirectory(prefix="tunnelrig-", dir="/tmp")


def pin(path: str) -> tuple[int, str]:
    """A descriptor of that socket's file, and the address by which it is reached once the file has been removed."""
    descriptor = os.open(path, os.O_PATH)
    return descriptor, f"/proc/{os.getpid()}/fd/{descriptor}"
