"""Lines of any width, drawn so that their position and total darkness are right below a pixel.

A line is cut into quadrilaterals. Each is sampled at half a pixel or finer, and each sample shares
its part of the area among the nine pixels about it, which keeps both the sum and the centroid.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from sim.lining.canvas import BLUR_PX, Canvas, Field
from sim.lining.chance import Values
from sim.lining.region import Region

# Places in the image, as x + iy.
Spots = NDArray[np.complex64]

SAMPLE_PX = 0.5
DARKEST = 0.95
MARGIN_PX = 3

# Sharing a sample among pixels already blurs it with a variance of a quarter.
_VARIANCE = BLUR_PX**2 - 1 / 4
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
    size_m: Values

    @staticmethod
    def of(strokes: Sequence[Stroke]) -> Ribbon:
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
        size_m = np.abs(corners - corners[:, :1]).max(axis=1)
        mean_darkness = (darkness[start] + darkness[start + 1]) / 2
        return Ribbon(corners.view(np.float64).reshape(-1, 4, 2), mean_darkness, size_m)

    def within(self, region: Region) -> Ribbon:
        """The part that can reach `region`, moved to the same turn of the ring."""
        along, round_m = self.corners[:, 0].T
        turns_m = region.turns_m(round_m)
        near = np.flatnonzero(
            (np.abs(along - region.along_m) < region.half_along_m + self.size_m)
            & (np.abs(round_m + turns_m - region.round_m) < region.half_round_m + self.size_m)
        )
        corners = self.corners[near]
        corners[..., 1] += turns_m[near, None]
        return Ribbon(corners, self.darkness[near], self.size_m[near])

    @staticmethod
    def join(ribbons: Sequence[Ribbon]) -> Ribbon:
        parts = [Ribbon.of([]), *ribbons]
        return Ribbon(
            np.concatenate([part.corners for part in parts]),
            np.concatenate([part.darkness for part in parts]),
            np.concatenate([part.size_m for part in parts]),
        )

    def paint(self, canvas: Canvas) -> None:
        near = self.within(canvas.region)
        if not len(near.darkness):
            return
        pixels = canvas.to_pixels(near.corners)
        seen = canvas.sees(near.corners[:, 0], pixels[:, 0]) & np.isfinite(pixels).all(axis=(1, 2))
        corners = pixels[seen].astype(np.float32).view(np.complex64)[..., 0]
        samples, weights = _sample(corners, near.darkness[seen].astype(np.float32))
        _deposit(canvas, samples.real + MARGIN_PX, samples.imag + MARGIN_PX, weights)


def _sample(corners: Spots, darkness: Field) -> tuple[Spots, Field]:
    """Points spread evenly over each quadrilateral, and the darkness each carries."""
    origin = corners[:, 0]
    across, along = corners[:, 1] - origin, corners[:, 2] - origin
    twist = corners[:, 3] - corners[:, 2] - across
    rows, columns = (
        (np.maximum(np.abs(side), np.abs(side + twist)) / SAMPLE_PX).astype(np.int32) + 1 for side in (along, across)
    )
    # First cut into rows across the line, then each row into samples.
    quad, s = _divide(rows)
    start, span = origin[quad] + along[quad] * s, across[quad] + twist[quad] * s
    # A sample stands for more area on the outside of a bend, and for less, or a fold, on the inside.
    area, flare = ((side[quad] * span.conj()).imag for side in (along, twist))
    share = np.sign(area + flare / 2) * (darkness / (rows * columns).astype(np.float32))[quad]
    row, t = _divide(columns[quad])
    return start[row] + span[row] * t, (area * share)[row] + (flare * share)[row] * t


def _divide(counts: NDArray[np.int32]) -> tuple[NDArray[np.intp], Field]:
    """Cuts item i into `counts[i]` parts. Gives each part's item, and its middle as a fraction of it."""
    item = np.repeat(np.arange(len(counts)), counts)
    part = (np.arange(len(item)) - (np.cumsum(counts) - counts)[item]).astype(np.float32)
    return item, (part + 0.5) / counts.astype(np.float32)[item]


def _deposit(canvas: Canvas, x: Field, y: Field, weights: Field) -> None:
    height, width = (side + 2 * MARGIN_PX for side in canvas.image.shape)
    inside = (x > 0.5) & (x < width - 1.5) & (y > 0.5) & (y < height - 1.5)
    x, y, weights = x[inside], y[inside], weights[inside]
    column, row = np.rint(x), np.rint(y)
    index = row.astype(np.intp) * width + column.astype(np.intp)
    ink = np.zeros(height * width, np.float32)
    across = [weights * share for share in _shares(x - column)]
    for down, row_share in enumerate(_shares(y - row), -1):
        for right, share in enumerate(across, -1):
            np.add.at(ink, index + (down * width + right), share * row_share)
    blurred = cv2.sepFilter2D(ink.reshape(height, width), -1, _REST_OF_BLUR, _REST_OF_BLUR)
    canvas.image *= 1 - np.clip(blurred[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX], -1.5, DARKEST)


def _shares(offset_px: Field) -> list[Field]:
    """For the pixels before, at and after a sample. A quadratic spline blurs alike at every offset."""
    before, after = (0.5 - offset_px) ** 2 / 2, (0.5 + offset_px) ** 2 / 2
    return [np.asarray(share, np.float32) for share in (before, 1 - before - after, after)]
