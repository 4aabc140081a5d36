"""Getting the most from this machine's cores and memory."""

import ctypes
import gc
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_REUSED_BYTES = 32 << 20  # glibc's limit


def cores() -> int:
    return len(os.sched_getaffinity(0))


def reuse_large_buffers() -> None:
    """By default glibc returns each freed frame to the kernel, and the page faults cost more than the work."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
    libc.mallopt(_M_TRIM_THRESHOLD, 8 * _LARGEST_REUSED_BYTES)


def collect_seldom() -> None:
    """A line is thousands of tuples, in no cycle. By default, looking for cycles takes as long as the work on them."""
    gc.freeze()
    gc.set_threshold(200_000)
