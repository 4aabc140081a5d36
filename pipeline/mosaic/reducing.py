"""Frames at half size, a quarter and so on, so that a picture at any scale averages every pixel under it."""

import math
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from rig.devices import Pixels
from rig.run.reader import Run

_CACHE_BYTES = (160 << 20, 64 << 20, 32 << 20)  # for full frames, for halves, and for each smaller size
_LEVELS = 16


def halved(image: Pixels) -> Pixels:
    height, width = image.shape
    if height % 2 or width % 2:
        image = np.pad(image, [(0, height % 2), (0, width % 2)], "edge")
    return np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def level_for(reduction: float) -> int:
    """How many times a source can be halved and still be as fine as a picture that is `reduction` times coarser."""
    return min(max(math.floor(math.log2(reduction) + 0.02), 0), _LEVELS - 1)


def finer(width: int, height: int, reduction: float) -> tuple[int, int]:
    """The size at which to sample a picture so that no pixel of that level is skipped."""
    factor = reduction / 2 ** level_for(reduction)
    return (math.ceil(width * factor), math.ceil(height * factor)) if factor > 1.02 else (width, height)


def averaged(image: Pixels, width: int, height: int) -> Pixels:
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


class ReducedFrames:
    """Any thread may use it. Each size has a cache of its own, so a few full frames don't push out the small ones."""

    def __init__(self, run: Path) -> None:
        self._run = Run(run)
        self._lock = threading.Lock()
        frame_bytes = max(camera.width * camera.height for camera in self._run.manifest.config.cameras)
        self._levels: list[Callable[[int, int, int], Pixels | None]] = [
            lru_cache(min(max(_CACHE_BYTES[min(level, 2)] * 4**level // frame_bytes, 4), 4096))(self._make)
            for level in range(_LEVELS)
        ]

    def image(self, camera: int, trigger: int, level: int) -> Pixels | None:
        """None if it is missing or damaged."""
        return self._levels[level](camera, trigger, level)

    def read(self, camera: int, trigger: int) -> Pixels | None:
        """At full size, and not cached."""
        with self._lock:
            stored = self._run.find(camera, trigger) if camera in self._run.cameras else None
        return self._run.read(stored) if stored else None

    def _make(self, camera: int, trigger: int, level: int) -> Pixels | None:
        if not level:
            return self.read(camera, trigger)
        larger = self.image(camera, trigger, level - 1)
        return None if larger is None else halved(larger)
