"""The images that bench cameras serve: one file, which producers read through the page cache."""

import os
from pathlib import Path

import msgspec
import numpy as np

from rig.devices import Pixels

STAMP_BYTES = 8


class Slot(msgspec.Struct, frozen=True):
    offset: int
    shape: tuple[int, ...]


class ImageFile:
    def __init__(self, path: Path) -> None:
        self._file = path.open("w+b", buffering=0)
        self._end = 0

    def close(self) -> None:
        self._file.close()

    def write(self, image: Pixels, over: Slot | None = None) -> Slot:
        """Appends `image`, or puts it `over` one of the same size."""
        if image.dtype != np.uint8 or image.ndim != 2:
            raise ValueError(f"a bench image is rows of uint8, not {image.dtype} of shape {image.shape}")
        slot = over or Slot(self._end, image.shape)
        if os.pwrite(self._file.fileno(), np.ascontiguousarray(image).data, slot.offset) != image.size:
            raise OSError(f"{self._file.name}: no room for the bench's images")
        self._end = max(self._end, slot.offset + image.size)
        return slot

    def read(self, slot: Slot) -> Pixels:
        image = np.empty(slot.shape, np.uint8)
        os.preadv(self._file.fileno(), [image.data], slot.offset)
        return image


def stamped(image: Pixels, stamp: int | None) -> Pixels:
    """A copy of `image` as a camera serves it with this stamp."""
    served = image.copy()
    if stamp is not None:
        served[0, :STAMP_BYTES] = np.frombuffer(stamp.to_bytes(STAMP_BYTES, "little"), np.uint8)
    return served


def read_stamp(pixels: Pixels) -> int:
    return int.from_bytes(pixels.flat[:STAMP_BYTES].tobytes(), "little")
