"""Lines that are not cracks: pen and chalk, stencils, scratches, formwork lines, wires and cobwebs.

Paths are built as complex numbers about zero, which makes turning and scaling them one product.
"""

import cmath
import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sim.lining.chance import Values, log_uniform, ripple
from sim.lining.strokes import Stroke

Path = NDArray[np.complexfloating]

# Each pair of figures is a point on a grid 4 wide and 8 high.
DIGITS = (
    "28 07 01 20 41 47 28",
    "16 28 20",
    "06 18 38 46 34 00 40",
    "07 28 47 45 24 43 41 20 01",
    "30 38 02 42",
    "48 08 05 35 43 41 20 01",
    "38 16 03 01 20 41 43 24 03",
    "08 48 10",
    "24 06 28 46 24 02 10 30 42 24",
    "45 24 05 07 28 47 45 32 10",
)


def pen_mark(rng: Generator, along_m: float, round_m: float) -> list[Stroke]:
    """A ring, a cross, an arrow, a scribble or a number, in marker, pencil or chalk."""
    size_m = log_uniform(rng, 0.03, 0.12)
    t = np.linspace(0, 1, 90)
    shapes: tuple[Callable[[], list[Path]], ...] = (
        lambda: [_loop(t, rng.uniform(5.5, 8))],
        lambda: [_line(-1 - 1j, 1 + 1j), _line(-1 + 1j, 1 - 0.8j)],
        lambda: [_line(-2, 1), _line(0.4 + 0.4j, 1), _line(0.4 - 0.4j, 1)],
        lambda: [3 * t - 1.5 + 0.3 * np.exp(1j * t * rng.uniform(15, 35)) + 0.25j * ripple(rng, 90, 2.5)],
        lambda: [_line(-2.5, 2.5)],
        lambda: [_round_off(path) * 0.7 for path in _number(rng)],
    )
    chalk = rng.random() < 0.4
    width_mm = rng.uniform(3, 8) if chalk else log_uniform(rng, 0.8, 4.5)
    darkness = -rng.uniform(0.25, 0.7) if chalk else rng.uniform(0.22, 0.85)
    pose = _any_way(rng) * size_m
    strokes = []
    for path in shapes[rng.integers(len(shapes))]():
        count = len(path)
        shaky = path + 0.03 * (ripple(rng, count, 2.8) + 1j * ripple(rng, count, 2.8))
        pressure = np.clip(1 + ripple(rng, count, 0.5) * (0.35 if chalk else 0.15), 0, 1.15)
        strokes.append(_stroke(shaky * pose, along_m, round_m, width_mm, darkness * pressure))
    return strokes


def stencil(rng: Generator, along_m: float, round_m: float) -> list[Stroke]:
    """A number sprayed or stamped square to the ring."""
    height_m = log_uniform(rng, 0.018, 0.09)
    pose, darkness = 1j ** int(rng.integers(4)) * height_m, rng.uniform(0.3, 0.8)
    strokes = []
    for path in _number(rng):
        smooth = _round_off(path)
        bridges = np.arange(len(smooth)) % 14 < 12
        paint = np.clip(darkness * (1 + 0.15 * ripple(rng, len(smooth), 0.5)), 0, 0.9) * bridges
        strokes.append(_stroke(smooth * pose, along_m, round_m, height_m * 110, paint))
    return strokes


def scratches(rng: Generator, along_m: float, round_m: float) -> list[Stroke]:
    """A few nearly parallel arcs, mostly paler than the concrete."""
    pose, bow = _any_way(rng) * log_uniform(rng, 0.03, 0.2), rng.normal(0, 0.15)
    darkness = rng.uniform(0.1, 0.35) if rng.random() < 0.4 else -rng.uniform(0.15, 0.5)
    strokes = []
    for _ in range(rng.integers(1, 5)):
        path = _line(-rng.uniform(0.5, 1), rng.uniform(0.5, 1), bow) + 1j * rng.normal(0, 0.08)
        fading = np.sin(np.linspace(0.1, 3, len(path))) * np.clip(1 + 0.4 * ripple(rng, len(path), 0.4), 0, 2)
        strokes.append(_stroke(path * pose, along_m, round_m, log_uniform(rng, 0.4, 1.8), darkness * fading))
    return strokes


def formwork_line(rng: Generator, along_m: float, round_m: float) -> list[Stroke]:
    """The straight ridge that a seam in the mould leaves: a shaded side and a lit one."""
    pose, width_mm = 1j ** int(rng.integers(4)), log_uniform(rng, 0.6, 2.5)
    path = np.linspace(-1, 1, 128) * rng.uniform(0.2, 0.5) + 0j
    relief = rng.uniform(0.08, 0.3) * np.clip(1 + 0.45 * ripple(rng, 128, 0.6), 0, 2)
    return [
        _stroke(path * pose, along_m, round_m, width_mm, relief),
        _stroke((path + 1j * width_mm / 1000) * pose, along_m, round_m, width_mm, -relief * rng.uniform(0, 0.8)),
    ]


def wire(rng: Generator, along_m: float, round_m: float) -> list[Stroke]:
    """A loose length of thin wire, hanging in a smooth curve, and its shadow."""
    half_m, width_mm = rng.uniform(0.15, 0.5), log_uniform(rng, 0.8, 4)
    path = _line(-1, 1, rng.uniform(0.05, 0.45), 128) + 0.02j * ripple(rng, 128, 3)
    path = path * half_m * cmath.exp(1j * rng.normal(0, 0.6)) * math.copysign(1, round_m)
    darkness = rng.uniform(0.55, 0.85) if rng.random() < 0.8 else -0.5
    offset = _any_way(rng) * rng.uniform(0.002, 0.008) * (1.2 - np.linspace(-1, 1, 128) ** 2)
    return [
        _stroke(path, along_m, round_m, width_mm, darkness),
        _stroke(path + offset, along_m, round_m, width_mm * 1.5, rng.uniform(0.08, 0.3)),
    ]


def cobweb(rng: Generator, along_m: float, round_m: float) -> list[Stroke]:
    """A fan of threads with slack ones between them, bright in the flash or black with dust."""
    pose = _any_way(rng) * log_uniform(rng, 0.05, 0.2)
    darkness = rng.uniform(0.3, 0.6) if rng.random() < 0.4 else -rng.uniform(0.5, 1.1)
    count = int(rng.integers(3, 7))
    tips = np.exp(1j * np.sort(rng.uniform(0, 2.2, count))) * rng.uniform(0.6, 1.3, count)
    threads = [_line(0, tip, rng.normal(0, 0.05), 16) for tip in tips]
    for first in rng.integers(count - 1, size=rng.integers(3, 12)):
        out = rng.uniform(0.2, 0.95)
        threads.append(_line(tips[first] * out, tips[first + 1] * out * rng.uniform(0.8, 1.05), 0.2, 16))
    return [
        _stroke(thread * pose, along_m, round_m, rng.uniform(0.12, 0.5), darkness * rng.uniform(0.5, 1.3, 16))
        for thread in threads
    ]


def _stroke(path: Path, along_m: float, round_m: float, width_mm: float, darkness: Values | float) -> Stroke:
    return Stroke(np.column_stack([path.real + along_m, path.imag + round_m]), width_mm, darkness)


def _any_way(rng: Generator) -> complex:
    return cmath.exp(1j * rng.uniform(0, math.tau))


def _line(start: complex, end: complex, bow: float = 0.0, count: int = 48) -> Path:
    t = np.arange(count) / (count - 1)
    return np.asarray(start + (end - start) * (t + 2j * bow * t * (1 - t)), np.complex128)


def _loop(t: Values, angle: float) -> Path:
    """A freehand ring, whose ends miss each other."""
    return np.asarray(np.exp(1j * t * angle) * (1 + 0.15 * t) + 0.3 * np.cos(t * 7), np.complex128)


def _number(rng: Generator) -> list[Path]:
    """From two to five digits, one unit high."""
    digits = rng.integers(10, size=rng.integers(2, 6))
    return [
        np.array([complex(int(x), int(y) - 4) for x, y in map(tuple, DIGITS[digit].split())]) / 8
        + 0.8 * (place - len(digits) / 2)
        for place, digit in enumerate(digits)
    ]


def _round_off(path: Path) -> Path:
    """Cuts the corners off a polygon three times over."""
    for _ in range(3):
        cuts = np.column_stack([0.8 * path[:-1] + 0.2 * path[1:], 0.2 * path[:-1] + 0.8 * path[1:]])
        path = np.concatenate([path[:1], cuts.ravel(), path[-1:]])
    return path
