"""Randomness that depends on where it is needed, never on what was asked for before."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Values = NDArray[np.float64]


class Topic(IntEnum):
    LOOK = 0
    RING = 1
    SEGMENT = 2
    CLUTTER = 3
    DAMAGE = 4
    CRACKS = 5
    SHOT = 6
    TILE = 7


@dataclass(frozen=True)
class Dice:
    """Training tunnels have `training` above zero, so no seed of a simulated run gives one of them."""

    seed: int
    training: int = 0

    def rng(self, topic: Topic, *place: int) -> Generator:
        key = (self.training, topic, *(index % 2**32 for index in place))
        return np.random.default_rng(np.random.SeedSequence(self.seed % 2**128, spawn_key=key))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def either_sign(rng: Generator) -> int:
    return 1 if rng.random() < 0.5 else -1


def ripple(rng: Generator, count: int, smoothness: float) -> Values:
    """Fractal noise with mean 0 and deviation 1. A smoothness of 0.5 weighs every scale equally."""
    # A power of two keeps the transform fast. It also makes a ripple of such a length periodic.
    size = max(8, 1 << (count - 1).bit_length())
    spectrum = rng.standard_normal(size + 2).view(np.complex128) * np.arange(1.0, size // 2 + 2) ** -smoothness
    values = np.fft.irfft(spectrum)[:count]
    values -= values.sum() / count
    return values / math.sqrt(values @ values / count)
