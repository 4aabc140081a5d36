"""Lines of any width, drawn so that their position and total darkness are right below a pixel.

A line is cut into quadrilaterals. Each is sampled at half a pixel or finer, and each sample shares
its part of the area among the four pixels about it, which keeps both the sum and the centroid.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from calibration.tunnel import Points
from sim.lining.canvas import BLUR_PX, Canvas
from sim.lining.chance import Values
from sim.lining.region import Region

SAMPLE_PX = 0.5
DARKEST = 0.95
MARGIN_PX = 3

# Sharing among four pixels already blurs with a variance of a sixth of a pixel.
_VARIANCE = BLUR_PX**2 - 1 / 6
_REST_OF_BLUR = np.array([_VARIANCE / 2, 1 - _VARIANCE, _VARIANCE / 2], np.float32)


@dataclass(frozen=True)
class Stroke:
    """A path with a width and a darkness at each point, or one for all. Negative darkness lightens."""

    points: Points
    widths_mm: Values | float
    darkness: Values | float


@dataclass(frozen=True)
class Ribbon:
    """Strokes as quadrilaterals: (n, 4, 2) corners, left and right at the start and then at the end."""

    corners: Points
    darkness: Values
    half_size_m: Values

    @staticmethod
    def of(strokes: Sequence[Stroke]) -> "Ribbon":
        if not strokes:
            return Ribbon(np.empty((0, 4, 2)), np.empty(0), np.empty(0))
        points = np.concatenate([stroke.points for stroke in strokes])
        widths_mm = np.concatenate([np.full(len(stroke.points), stroke.widths_mm) for stroke in strokes])
        darkness = np.concatenate([np.full(len(stroke.points), stroke.darkness) for stroke in strokes])
        last = np.cumsum([len(stroke.points) for stroke in strokes]) - 1
        path = points[:, 0] + 1j * points[:, 1]
        step = np.diff(path, append=path[-1])
        step[last] = step[last - 1]
        after = step / np.maximum(np.abs(step), 1e-12)
        before = np.roll(after, 1)
        first = np.append(0, last[:-1] + 1)
        before[first] = after[first]
        # Mitred corners keep the width true on both sides of a bend.
        mitre = 1j * (before + after) / np.maximum(1 + (before * after.conj()).real, 0.8) * widths_mm / 2000
        start = np.delete(np.arange(len(path)), last)
        left, right = path + mitre, path - mitre
        corners = np.column_stack([left[start], right[start], left[start + 1], right[start + 1]])
        half_size_m = np.abs(corners - corners[:, :1]).max(axis=1)
        mean_darkness = (darkness[start] + darkness[start + 1]) / 2
        return Ribbon(corners.view(np.float64).reshape(-1, 4, 2), mean_darkness, half_size_m)

    def within(self, region: Region) -> "Ribbon":
        """The part that can reach `region`, moved to the same turn of the ring."""
        along, round_m = self.corners[:, 0].T
        turns_m = region.turns_m(round_m)
        near = np.flatnonzero(
            (np.abs(along - region.along_m) < region.half_along_m + self.half_size_m)
            & (np.abs(round_m + turns_m - region.round_m) < region.half_round_m + self.half_size_m)
        )
        corners = self.corners[near]
        corners[..., 1] += turns_m[near, None]
        return Ribbon(corners, self.darkness[near], self.half_size_m[near])

    @staticmethod
    def join(ribbons: Sequence["Ribbon"]) -> "Ribbon":
        parts = [Ribbon.of([]), *ribbons]
        return Ribbon(
            np.concatenate([part.corners for part in parts]),
            np.concatenate([part.darkness for part in parts]),
            np.concatenate([part.half_size_m for part in parts]),
        )

    def paint(self, canvas: Canvas) -> None:
        near = self.within(canvas.region)
        if not len(near.darkness):
            return
        pixels = np.nan_to_num(canvas.to_pixels(near.corners), nan=-1e3).astype(np.float32)
        samples, weights = _sample(pixels.view(np.complex64)[..., 0], near.darkness.astype(np.float32))
        _deposit(canvas, samples.real + MARGIN_PX, samples.imag + MARGIN_PX, weights)


def _sample(corners: np.ndarray, darkness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points, as complex numbers, spread evenly over each quadrilateral, and the darkness each carries."""
    origin = corners[:, 0]
    across, along = corners[:, 1] - origin, corners[:, 2] - origin
    twist = corners[:, 3] - corners[:, 2] - across
    rows, columns = (
        (np.maximum(np.abs(side), np.abs(side + twist)) / SAMPLE_PX).astype(np.int32) + 1
        for side in (along, across)
    )
    # First cut into rows across the line, then each row into samples.
    quad, s = _divide(rows)
    start, span = origin[quad] + along[quad] * s, across[quad] + twist[quad] * s
    area = np.abs(((along + twist / 2)[quad] * span.conj()).imag)
    weights = area * (darkness / (rows * columns).astype(np.float32))[quad]
    row, t = _divide(columns[quad])
    return start[row] + span[row] * t, weights[row]


def _divide(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cuts item i into `counts[i]` parts. Gives each part's item, and its middle as a fraction of it."""
    item = np.repeat(np.arange(len(counts)), counts)
    part = (np.arange(len(item)) - (np.cumsum(counts) - counts)[item]).astype(np.float32)
    return item, (part + 0.5) / counts.astype(np.float32)[item]


def _deposit(canvas: Canvas, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
    height, width = (side + 2 * MARGIN_PX for side in canvas.image.shape)
    inside = (x >= 0) & (x < width - 1) & (y >= 0) & (y < height - 1)
    x, y, weights = x[inside], y[inside], weights[inside]
    column, row = np.floor(x), np.floor(y)
    index = row.astype(np.intp) * width + column.astype(np.intp)
    lower = weights * (y - row)
    ink = np.zeros(height * width, np.float32)
    for offset, share in ((0, weights - lower), (width, lower)):
        right = share * (x - column)
        np.add.at(ink, index + offset, share - right)
        np.add.at(ink, index + (offset + 1), right)
    blurred = cv2.sepFilter2D(ink.reshape(height, width), -1, _REST_OF_BLUR, _REST_OF_BLUR)
    canvas.image *= 1 - np.clip(blurred[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX], -1.5, DARKEST)
