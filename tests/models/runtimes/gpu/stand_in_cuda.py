"""`pycuda.driver` on the CPU, as unforgiving as a GPU may be.

Work happens only when its stream is synchronised, and until then the place that it will fill holds rubbish.
STAND_IN_FAULT makes it go wrong: see `fault`.
"""

import ctypes
import os
from types import SimpleNamespace

import numpy as np
from numpy.lib.array_utils import byte_bounds

_ALIGNMENT = 256
_RUBBISH = 0x55
_CDLL = ctypes.CDLL


class Error(Exception):
    pass


class State:
    def __init__(self):
        self.pushed = 0
        self.allocations = {}
        self.page_locked = []
        self.registered = {}
        self.streams = {}
        self.launches = []  # each one's input shape
        self.uploads = []  # "staged" or "direct"
        self.bytes_down = 0
        self.most_busy = 0
        self.broken = False
        self.next_address = 1 << 40


state = State()


def fault(name):
    """no-driver, no-registering, blank, blank-wrapped, mixed-up, or dies, which also needs STAND_IN_LAUNCHES."""
    return os.environ.get("STAND_IN_FAULT") == name


def init():
    if fault("no-driver"):
        b"\xff".decode()


def Device(_):
    def push(step):
        state.pushed += step
        assert state.pushed >= 0

    context = SimpleNamespace(push=lambda: push(1), pop=lambda: push(-1))
    return SimpleNamespace(
        retain_primary_context=lambda: context, name=lambda: "Stand-in", compute_capability=lambda: (8, 7)
    )


class Stream:
    def __init__(self):
        need_context()
        self.handle = len(state.streams) + 1
        state.streams[self.handle] = []

    def synchronize(self):
        need_context()
        queue = state.streams[self.handle]
        if state.broken:
            queue.clear()
            raise Error("cuStreamSynchronize failed: an illegal memory access was encountered")
        while queue:
            queue.pop(0)()


class _Allocation:
    def __init__(self, size):
        self._address = state.next_address
        state.next_address += size + -size % _ALIGNMENT + _ALIGNMENT
        state.allocations[self._address] = np.full(size, _RUBBISH, np.uint8)

    def __int__(self):
        return self._address

    def free(self):
        need_context()
        del state.allocations[self._address]


def mem_alloc(size):
    need_context()
    assert type(size) is int, "pycuda refuses NumPy's integers"
    return _Allocation(size)


def pagelocked_empty(size, dtype):
    need_context()
    assert type(size) is int, "pycuda refuses NumPy's integers"
    state.page_locked.append(np.empty(size, dtype))
    return state.page_locked[-1]


def memcpy_htod_async(address, host, stream):
    state.uploads.append(_locking(host))
    enqueue(stream.handle, lambda: np.copyto(on_device(address, host.nbytes), _bytes(host)))


def memcpy_dtoh_async(host, address, stream):
    _locking(host)
    _bytes(host)[:] = _RUBBISH
    state.bytes_down += host.nbytes
    enqueue(stream.handle, lambda: np.copyto(_bytes(host), on_device(address, host.nbytes)))


def need_context():
    assert state.pushed, "no CUDA context is current"


def enqueue(handle, work):
    need_context()
    state.streams[handle].append(work)
    state.most_busy = max(state.most_busy, sum(map(bool, state.streams.values())))


def on_device(address, size):
    for start, memory in state.allocations.items():
        if start <= address and address + size <= start + memory.size:
            return memory[address - start :][:size]
    raise AssertionError("that isn't allocated on the device")


def load_library(name, *arguments, **options):
    """In place of `ctypes.CDLL`."""
    if name != "libcuda.so.1":
        return _CDLL(name, *arguments, **options)
    return SimpleNamespace(cuMemHostRegister_v2=_register, cuMemHostUnregister=_unregister)


def _register(address, size, flags):
    need_context()
    if fault("no-registering"):
        return 801  # CUDA_ERROR_NOT_SUPPORTED
    state.registered[address.value] = (address.value, address.value + size.value)
    return 0


def _unregister(address):
    need_context()
    assert not any(state.streams.values()), "a copy may still be reading it"
    del state.registered[address.value]
    return 0


def _locking(host):
    assert host.flags.c_contiguous
    first, last = byte_bounds(host)
    for kind, spans in (("staged", map(byte_bounds, state.page_locked)), ("direct", state.registered.values())):
        if any(low <= first and last <= high for low, high in spans):
            return kind
    raise AssertionError("a copy from pageable memory doesn't overlap with anything")


def _bytes(array):
    return array.reshape(-1).view(np.uint8)
