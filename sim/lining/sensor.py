"""Light to grey levels."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sim.lining.canvas import Field

READ_NOISE = 1.2
# Shot noise adds this much variance for each grey level of signal.
SHOT_VARIANCE = 0.021
BANK_PX = 1536


@cache
def _bank() -> Field:
    return np.random.default_rng(0).standard_normal((BANK_PX, BANK_PX), np.float32)


def noise_levels(signal: float) -> float:
    """The deviation of a pixel at this grey level."""
    return float((READ_NOISE**2 + SHOT_VARIANCE * signal) ** 0.5)


def read_out(rng: Generator, signal: Field, noisiness: float = 1.0) -> NDArray[np.uint8]:
    """Adds noise and quantises. Drawing fresh noise would take longer than all the rest of a frame."""
    height, width = signal.shape
    top, left = rng.integers(BANK_PX - height), rng.integers(BANK_PX - width)
    noise = np.sqrt(np.abs(signal) * (SHOT_VARIANCE * noisiness**2) + (READ_NOISE * noisiness) ** 2)
    noise *= _bank()[top : top + height, left : left + width]
    return np.asarray(cv2.add(signal, noise, dtype=cv2.CV_8U), np.uint8)
