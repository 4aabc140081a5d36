"""Bare concrete, from small periodic tables of noise laid on the lining at several scales."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from scipy import fft

from calibration.tunnel import Points
from sim.lining.canvas import CELL_PX, Canvas, Field, spread
from sim.lining.chance import log_uniform

TABLE_PX = 768
MIP_LEVELS = 8
# Marks rely on this limit to know how far a roughened edge can reach.
NOISE_LIMIT = 3.0


@dataclass(frozen=True)
class Table:
    """Noise of deviation 1, whose spectrum falls as frequency to the power `slope` above `longest_px`."""

    slope: float
    longest_px: float
    pores: int = 0
    patchiness: float = 0.0


GRAINS = (Table(0.7, 40, 250), Table(1.0, 30, 900, 0.3), Table(1.2, 24, 500, 0.2), Table(0.9, 60, 80, 0.4))
MOTTLES = (Table(1.15, 120, 0, 0.35), Table(1.4, 70, 0, 0.25))
CLOUDS = Table(1.5, 200, 0, 0.25)


@cache
def _mip(table: Table, level: int) -> Field:
    """The table at 1 / 2**level of its size, twice each way so that most look-ups need no wrapping."""
    if level:
        finer = cv2.pyrDown(_mip(table, level - 1), borderType=cv2.BORDER_WRAP)
        return np.asarray(finer, np.float32)
    rng = np.random.default_rng([round(table.slope * 100), table.pores])
    noise = _noise(rng, table.slope, table.longest_px)
    noise *= np.exp(table.patchiness * _noise(rng, 1.6, 200))
    noise = np.clip(noise / noise.std(), -NOISE_LIMIT, NOISE_LIMIT)
    pores = np.zeros(noise.shape, np.uint8)
    for _ in range(table.pores):
        radius = min(0.6 * (1 + rng.pareto(2.0)), 6.0) * 16
        centre = rng.integers(8 * 16, (TABLE_PX - 8) * 16, 2).tolist()
        axes = round(radius), round(radius * rng.uniform(0.5, 1))
        depth = rng.uniform(60, 255)
        cv2.ellipse(pores, centre, axes, rng.uniform(0, 180), 0, 360, (depth,), -1, cv2.LINE_AA, 4)
    noise -= cv2.GaussianBlur(pores.astype(np.float32), (0, 0), 0.6) * (11 / 255)
    return np.tile(noise, (2, 2))


def _noise(rng: Generator, slope: float, longest_px: float) -> Field:
    squared = (fft.fftfreq(TABLE_PX)[:, None] ** 2 + fft.rfftfreq(TABLE_PX) ** 2).astype(np.float32)
    gain = (squared + longest_px**-2) ** (-slope / 2) * np.exp(-4 * squared)
    white = rng.standard_normal((TABLE_PX, gain.shape[1] * 2), np.float32).view(np.complex64)
    noise: Field = fft.irfft2(white * gain)
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


@dataclass(frozen=True)
class Layer:
    """A table laid on the lining. `repeats` turns (along, round, 1) into fractions of the table."""

    table: Table
    repeats: Points
    texel_m: float
    strength: float

    @staticmethod
    def lay(
        rng: Generator, table: Table, texel_m: float, stretch: float, strength: float, circumference_m: float
    ) -> Layer:
        """`stretch` draws the pattern out round the ring. It lies askew so that its repeats don't line up."""
        angle = rng.uniform(0.3, 1.2)
        cos, sin = math.cos(angle), math.sin(angle)
        repeats = np.array([[cos, sin / stretch, 0], [-sin, cos / stretch, 0]]) / (texel_m * TABLE_PX)
        # A whole number of repeats round the ring leaves no seam.
        repeats[:, 1] = np.ceil(repeats[:, 1] * circumference_m) / circumference_m
        repeats[:, 2] = rng.random(2)
        return Layer(table, repeats, texel_m, strength)

    def at_pixels(self, canvas: Canvas) -> Field:
        table, x, y = self._look_up(canvas, canvas.m_per_px)
        return _sample(table, spread(x), spread(y))

    def at_corners(self, canvas: Canvas) -> Field:
        table, x, y = self._look_up(canvas, canvas.m_per_px * CELL_PX)
        return _sample(table, x.astype(np.float32), y.astype(np.float32))

    def _look_up(self, canvas: Canvas, spacing_m: float) -> tuple[Field, Points, Points]:
        level = min(max(math.floor(math.log2(spacing_m / self.texel_m) + 0.4), 0), MIP_LEVELS - 1)
        table = _mip(self.table, level)
        x, y = (canvas.along * a + canvas.round * b + c for a, b, c in self.repeats)
        size = len(table) // 2
        return table, (x - math.floor(x.min())) * size, (y - math.floor(y.min())) * size


def _sample(table: Field, x: Field, y: Field) -> Field:
    return np.asarray(cv2.remap(table, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP), np.float32)


@dataclass(frozen=True)
class Concrete:
    grain: Layer
    mottle: Layer
    clouds: Layer
    streaks: Layer

    @staticmethod
    def choose(rng: Generator, circumference_m: float, roughness: float = 1.0) -> Concrete:
        def lay(table: Table, texel_mm: float, stretch: float, low: float, high: float) -> Layer:
            texel_m = texel_mm / 1000 * rng.uniform(1, 1.4)
            return Layer.lay(rng, table, texel_m, stretch, log_uniform(rng, low, high), circumference_m)

        grain, mottle = GRAINS[rng.integers(len(GRAINS))], MOTTLES[rng.integers(len(MOTTLES))]
        return Concrete(
            lay(grain, 0.5, log_uniform(rng, 0.8, 1.3), 0.028 * roughness, 0.05 * roughness),
            lay(mottle, 1.9, log_uniform(rng, 0.8, 2.0), 0.025 * roughness, 0.05 * roughness),
            lay(CLOUDS, 8, 1.3, 0.04, 0.09),
            lay(CLOUDS, 2.5, 9, 0.015, 0.045),
        )

    def paint(self, canvas: Canvas, tone: Points) -> None:
        """Starts the canvas. `tone` is the reflectance at its corners."""
        canvas.grain = self.grain.at_pixels(canvas)
        canvas.mottle = self.mottle.at_pixels(canvas)
        fine = cv2.addWeighted(canvas.grain, self.grain.strength, canvas.mottle, self.mottle.strength, 1)
        broad = sum(layer.at_corners(canvas) * layer.strength for layer in (self.clouds, self.streaks))
        canvas.image = np.asarray(fine, np.float32)
        canvas.image *= spread(tone * np.exp(broad))
