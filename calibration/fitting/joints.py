"""Ring joints as a ruler. They are the only known length in a run's frames, so they tell range from wheel size."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from scipy import ndimage, signal

from calibration.errors import InputError
from calibration.fitting.sheets import Sheet, Shot
from calibration.fitting.ties import Indices
from calibration.tunnel import Points

_BANDS = 3
_WIDEST_M = 0.08
_SMOOTH_M = 0.008
_LEAST_DEPTH = 0.08
_ON_RING_M = 0.04  # allows for tapered rings
_MOST_WHEEL_ERROR = 0.04
_FEWEST_JOINTS = 4


class Joints(msgspec.Struct, frozen=True):
    """Points on ring joints, and how many rings on from the first joint each lies."""

    shots: Indices
    pixels: Points
    rings: Indices


def find_joints(shots: Sequence[Shot], sheets: Sequence[Sheet], places_m: Points, ring_m: float) -> Joints:
    found = [(index, cell) for index, shot in enumerate(shots) for cell in _grooves(shot, sheets[shot.camera])]
    owners = np.array([index for index, _ in found], np.int64)
    theirs = [(sheets[shots[index].camera], cell) for index, cell in found]
    along_m = places_m[owners, 0] + [sheet.origin_m[0] + cell[0] * sheet.cell_m for sheet, cell in theirs]
    # The spacing and phase that most of them share.
    spacings_m = ring_m * (1 + np.linspace(-1, 1, 801) * _MOST_WHEEL_ERROR)
    votes = np.exp(2j * np.pi * along_m / spacings_m[:, None]).sum(axis=1)
    best = np.abs(votes).argmax()
    turns = along_m / spacings_m[best] - np.angle(votes[best]) / (2 * np.pi)
    rings = np.rint(turns).astype(np.int64)
    on = np.abs(turns - rings) * ring_m < _ON_RING_M
    if (np.unique(rings[on], return_counts=True)[1] >= _BANDS).sum() < _FEWEST_JOINTS or on.mean() < 0.5:
        raise InputError(
            f"The frames don't show {_FEWEST_JOINTS} ring joints {ring_m:g} m apart. Check tunnel.ring_m and the "
            "wheel, and record more.\nWhere the lining has no rings, calibrate the wheel and give --scale wheel."
        )
    pixels = np.array([sheet.to_pixels(cell) for sheet, cell in theirs])
    return Joints(owners[on], pixels[on], rings[on] - rings[on].min())


def _grooves(shot: Shot, sheet: Sheet) -> Iterator[Points]:
    """The cells where a line that is dark right across a band of the sheet crosses its middle."""
    image, width = sheet.unroll(shot.image), round(_WIDEST_M / sheet.cell_m) | 1
    for columns in np.array_split(np.arange(sheet.size[1])[sheet.size[1] // 16 : -sheet.size[1] // 16 : 4], _BANDS):
        if len(columns) and len(rows := np.flatnonzero(sheet.seen[:, columns].all(axis=1))) > width:
            rows = np.arange(rows[0], rows[-1] + 1)
            profile = np.log1p(np.quantile(image[np.ix_(rows, columns)], 0.7, axis=1))
            depth = ndimage.gaussian_filter1d(ndimage.black_tophat(profile, width), _SMOOTH_M / sheet.cell_m)
            for peak in signal.find_peaks(depth, _LEAST_DEPTH, distance=width)[0]:
                near = np.arange(peak - width // 2, peak + width // 2 + 1)
                if near[0] >= 0 and near[-1] < len(rows):
                    weights = np.maximum(depth[near] - depth[peak] / 2, 0)
                    yield np.array([np.average(rows[near], weights=weights), columns.mean()])
