"""Frames in shared memory: a few slots for each camera.

The memory has no name. The supervisor holds it open and workers reach it through /proc, so it
vanishes with the last process, however that one ends.
"""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import numpy as np

from rig.config import RigConfig
from rig.devices import Pixels
from rig.errors import DeviceError
from rig.events import Frame
from rig.memory import memory_file


class RingSpec(msgspec.Struct, frozen=True):
    path: str
    slots: int
    slot_bytes: list[int]

    @property
    def header_bytes(self) -> int:
        return _whole_pages(8 * self.slots * len(self.slot_bytes))

    @property
    def total_bytes(self) -> int:
        return self.header_bytes + self.slots * sum(self.slot_bytes)


@contextmanager
def allocated_ring(config: RigConfig, slots: int) -> Iterator[RingSpec]:
    descriptor = memory_file("tunnelrig-frames")
    try:
        sizes = [_whole_pages(camera.width * camera.height) for camera in config.cameras]
        spec = RingSpec(f"/proc/{os.getpid()}/fd/{descriptor}", slots, sizes)
        try:
            if spec.total_bytes > os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE // 2:
                raise MemoryError
            # Reserved now, so that a shortage is an error here and not a bus error in the tunnel.
            os.posix_fallocate(descriptor, 0, spec.total_bytes)
        except (OSError, MemoryError) as error:
            raise DeviceError(
                f"Can't reserve {spec.total_bytes >> 20} MiB of memory for frames. "
                "Free some, or lower recording.buffer_frames."
            ) from error
        yield spec
    finally:
        os.close(descriptor)


class Ring:
    """A lease is a number that is never used twice, and names the slot `lease % slots`."""

    def __init__(self, spec: RingSpec) -> None:
        self.slots = spec.slots
        descriptor = os.open(spec.path, os.O_RDWR)
        self.memory = memory = np.frombuffer(mmap.mmap(descriptor, spec.total_bytes), np.uint8)
        os.close(descriptor)
        header, *parts = np.split(
            memory, np.cumsum([spec.header_bytes, *np.multiply(spec.slot_bytes[:-1], spec.slots)]).astype(int)
        )
        self._leases = header[: 8 * spec.slots * len(parts)].view(np.int64).reshape(len(parts), spec.slots)
        self._pixels = [part.reshape(spec.slots, -1) for part in parts]

    def claim(self, camera: int, lease: int) -> Pixels:
        """The slot to fill. From now on, readers of its last lease know that they are too late."""
        self._leases[camera, lease % self.slots] = lease
        slot: Pixels = self._pixels[camera][lease % self.slots]
        return slot

    def holds(self, camera: int, lease: int) -> bool:
        return bool(self._leases[camera, lease % self.slots] == lease)

    def image(self, frame: Frame, lease: int) -> Pixels:
        """No copy: unless the lease is unreleased, check `holds` after reading."""
        slot: Pixels = self._pixels[frame.camera][lease % self.slots]
        return slot[: frame.height * frame.width].reshape(frame.height, frame.width)


def _whole_pages(size: int) -> int:
    return -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
