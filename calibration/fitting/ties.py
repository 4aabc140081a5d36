"""Ties: spots of the lining that two overlapping frames both show."""

from collections.abc import Sequence

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.fitting.boards import Grey
from calibration.fitting.sheets import Sheet, Shot
from calibration.tunnel import Points

Indices = NDArray[np.int64]

_HALF = 12  # cells from a patch's middle to its side
_SPACING = 12
_LEAST_SCORE = 0.5
_RIVAL_SHARE = 0.8  # a second peak this high means an edge, a cable or a repeating pattern
_PEAK_CELLS = 3


class Ties(msgspec.Struct, frozen=True):
    """`shots` is (n, 2) and `pixels` is (n, 2, 2). `overlapping` has each pair of cameras that should share some."""

    shots: Indices
    pixels: Points
    overlapping: set[tuple[int, int]]


class _Patches:
    """Where on a sheet a whole patch fits."""

    def __init__(self, sheet: Sheet) -> None:
        square = np.ones((2 * _HALF + 1,) * 2, np.uint8)
        self.fits = cv2.erode(sheet.seen.view(np.uint8), square, borderValue=(0,)).astype(bool)
        self.middles = np.argwhere(self.fits[::_SPACING, ::_SPACING]) * _SPACING

    def holds(self, cells: Indices) -> NDArray[np.bool_]:
        # Nothing fits on the border, so clipping to it refuses what lies outside.
        return np.asarray(self.fits[tuple(cells.clip(0, np.array(self.fits.shape) - 1).T)])


def find_ties(
    shots: Sequence[Shot], sheets: Sequence[Sheet], places_m: Points, turn_m: float, reach: int, most: int
) -> Ties:
    """Up to `most` for each pair of shots, within `reach` cells of where their `places_m` and the sheets say."""
    rng, cell_m = np.random.default_rng(0), sheets[0].cell_m
    patches = [_Patches(sheet) for sheet in sheets]
    textures = [_texture(sheets[shot.camera].unroll(shot.image)) for shot in shots]
    origins_m = places_m + [sheets[shot.camera].origin_m for shot in shots]
    sizes = np.array([sheets[shot.camera].size for shot in shots])
    pairs, pixels, overlapping = [], [], set()
    for a, first in enumerate(shots):
        apart_m = origins_m[a] - origins_m
        apart_m[:, 1] = (apart_m[:, 1] + turn_m / 2) % turn_m - turn_m / 2
        offsets = np.rint(apart_m / cell_m).astype(int)
        for b in np.flatnonzero(((offsets < sizes) & (offsets > -sizes[a])).all(axis=1)[:a]).tolist():
            ours, theirs = patches[first.camera], patches[shots[b].camera]
            shared = ours.middles[theirs.holds(ours.middles + offsets[b])]
            if len(shared) >= most:
                overlapping.add((min(first.camera, shots[b].camera), max(first.camera, shots[b].camera)))
            for cell in rng.permutation(shared)[: min(most, len(shared) // 4)]:
                patch = textures[a][_around(cell, _HALF)]
                if (found := _match(patch, textures[b], theirs, cell + offsets[b], reach)) is not None:
                    pairs.append((a, b))
                    pixels.append((sheets[first.camera].to_pixels(cell), sheets[shots[b].camera].to_pixels(found)))
    return Ties(np.array(pairs, np.int64).reshape(-1, 2), np.reshape(pixels, (-1, 2, 2)), overlapping)


def _texture(image: Grey) -> Grey:
    """Fine detail at an even contrast, so that the concrete counts for as much as a bolt pocket's edge."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (3, 3), 0.7)
    detail = cv2.subtract(smooth, cv2.blur(smooth, (9, 9)))
    contrast = cv2.blur(np.abs(detail), (9, 9)) + 0.3
    return np.asarray(cv2.add(cv2.divide(detail, contrast, scale=30), (128,), dtype=cv2.CV_8U), np.uint8)


def _around(cell: Indices, half: int) -> tuple[slice, ...]:
    return tuple(slice(max(each - half, 0), each + half + 1) for each in cell)


def _match(patch: Grey, texture: Grey, patches: _Patches, expected: Indices, reach: int) -> Points | None:
    window = _around(expected, reach + _HALF)
    scores = cv2.matchTemplate(texture[window], patch, cv2.TM_CCOEFF_NORMED)
    scores *= patches.fits[window][_HALF:-_HALF, _HALF:-_HALF]
    peak = np.array(np.unravel_index(scores.argmax(), scores.shape))
    near = scores[_around(peak, 1)].astype(np.float64)
    if near.shape != (3, 3) or not near.all() or near[1, 1] < _LEAST_SCORE:
        return None
    scores[_around(peak, _PEAK_CELLS)] = 0
    if scores.max() > _RIVAL_SHARE * near[1, 1]:
        return None
    before, after = near[(0, 1), (1, 0)], near[(2, 1), (1, 2)]
    fraction = (after - before) / (4 * near[1, 1] - 2 * (before + after) + 1e-9)
    found: Points = peak + fraction + [each.start + _HALF for each in window]
    return found
