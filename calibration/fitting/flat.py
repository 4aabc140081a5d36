"""Fits the fall-off of a camera's flash to many frames, in which the lining's own pattern averages out."""

from collections.abc import Sequence

import cv2
import msgspec
import numpy as np
from scipy.optimize import least_squares

from calibration.errors import InputError
from calibration.fitting.boards import Grey
from calibration.tunnel import Points
from calibration.view import Optics

FEWEST_FRAMES = 8

_CELLS = (64, 36)
_DARK, _SATURATED, _MOST_SATURATED = 15, 245, 0.05
_TYPICAL_MISS = 0.02
_MOST_MISS = 0.08
_MOST_DOUBT = 0.10


class FlatFit(msgspec.Struct, frozen=True):
    """`light` and `misses` are logarithms, on a grid over the frame. `doubt` is how far two halves' fits differ."""

    frames: int
    weights: Points
    light: Points
    misses: Points
    doubt: float

    @property
    def miss(self) -> float:
        return float(np.median(np.abs(self.misses)))

    @property
    def darkest(self) -> float:
        """As a share of the brightest."""
        return float(np.exp(-np.ptp(self.light - self.misses)))


def cells(image: Grey) -> Grey:
    """All of a frame that the fit needs."""
    return np.asarray(cv2.resize(image, _CELLS, interpolation=cv2.INTER_AREA), np.uint8)


def fit_flat(name: str, optics: Optics, frames: Sequence[Grey]) -> FlatFit:
    """`frames` are the `cells` of different places, in order. The first weight is the middle's log grey level."""
    if len(frames) < FEWEST_FRAMES:
        raise InputError(f"{name} needs {FEWEST_FRAMES} sound frames, and has {len(frames)}. Record a longer stretch.")
    levels = np.array(frames, np.float64)
    if np.median(levels) < _DARK:
        raise InputError(f"{name}'s frames are nearly black. Check its flash and lens cap, and record again.")
    if (np.median(levels, axis=0) > _SATURATED).mean() > _MOST_SATURATED:
        raise InputError(f"{name}'s frames are burnt out. Lower its gain_db or its flash, and record again.")
    logs = np.log(np.maximum(levels, 1))
    strengths = np.median(logs, axis=(1, 2), keepdims=True)
    logs += np.median(strengths) - strengths
    terms = optics.flat_terms((np.indices(_CELLS).T + 0.5) / _CELLS * (optics.width, optics.height) - 0.5)
    light = np.median(logs, axis=0)
    weights = _fit(terms, light)
    early, late = (_fit(terms, np.median(half, axis=0)) for half in np.array_split(logs, 2))
    fit = FlatFit(len(frames), weights, light, light - terms @ weights, float(np.std(terms @ (early - late))))
    if fit.miss > _MOST_MISS or np.abs(weights[1:]).max() > 10:
        raise InputError(
            f"{name}'s light is patchy: a smooth fall-off misses it by {fit.miss:.0%}. "
            "Clean its lens and flash, and record a stretch with fewer fittings."
        )
    if fit.doubt > _MOST_DOUBT:
        raise InputError(
            f"{name}'s fall-off differs by {fit.doubt:.0%} between the halves of the run. "
            "Record a longer stretch of dry lining, away from stations and lamps."
        )
    return fit


def _fit(terms: Points, light: Points) -> Points:
    """Robustly, as a cable runs through the same columns of every frame."""
    matrix, values = terms.reshape(light.size, -1), light.ravel()
    weights = np.linalg.lstsq(matrix, values)[0]
    for loss in ("soft_l1", "cauchy"):
        weights = least_squares(
            lambda w: matrix @ w - values, weights, lambda _: matrix, loss=loss, f_scale=_TYPICAL_MISS
        ).x
    return np.asarray(weights, np.float64)
