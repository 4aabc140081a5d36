"""How much light a crack takes away, from the grey levels across it.

Blur spreads that light but keeps its sum. So each profile is summed over the narrowest window that holds the whole
crack, against the concrete just outside. Every window is a fixed set of weights, and all are tried in one product.
"""

import numpy as np
from numpy.typing import NDArray

from pipeline.gauging.polylines import Values

# Whole pixels apart near the middle, so that a sum is the same wherever the crack lies among the pixels.
_ONE_SIDE_PX = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11.5, 13, 15, 17, 19, 22, 25, 29, 34, 40])
OFFSETS_PX = np.concatenate([-_ONE_SIDE_PX[::-1], [0], _ONE_SIDE_PX]).astype(np.float32)

_REACHES_PX = _ONE_SIDE_PX[1:-2]
_DARKEST_BACKGROUND = 10  # grey levels
_FAINTEST = 0.04
_OF_DEEPEST = 0.4  # a window that shows less of the depth than this lies inside a wide crack
_UNEVEN = 0.7  # of the depth: sides that differ by more make an edge, and no crack


def _windows() -> NDArray[np.float32]:
    """For each reach, the weights that give the integral within it, and the mean on its left and on its right."""
    offsets = OFFSETS_PX.astype(float)
    weights = np.zeros((3, len(_REACHES_PX), len(offsets)), np.float32)
    for index, reach_px in enumerate(_REACHES_PX):
        inside = np.abs(offsets) <= reach_px
        weights[0, index, inside] = np.trapezoid(np.eye(inside.sum()), offsets[inside])
        beside = (offsets >= reach_px) & (offsets <= 1.4 * reach_px + 1.5)
        weights[2, index] = beside / beside.sum()
    weights[1] = weights[2, :, ::-1]
    return weights


_WINDOWS = _windows()


def read_profiles(profiles: NDArray[np.float32]) -> tuple[Values, Values]:
    """The area in pixels and the depth of each column of grey levels at OFFSETS_PX. Both are 0 if it has no crack."""
    within, left, right = _WINDOWS @ profiles
    background = np.maximum((left + right) / 2, 1)
    area_px = 2 * _REACHES_PX[:, None] - within / background
    depth = 1 - profiles[len(_ONE_SIDE_PX)] / background
    even = np.abs(left - right) < _UNEVEN * depth * background
    deepest = (depth * even).max(axis=0)
    holds = (depth > np.maximum(_FAINTEST, _OF_DEEPEST * deepest)) & (area_px > 0)
    holds &= area_px <= depth * (_REACHES_PX[:, None] - 1.0) / 0.7
    chosen = holds.argmax(axis=0), np.arange(profiles.shape[1])
    readable = holds[chosen] & even[chosen] & (background[chosen] >= _DARKEST_BACKGROUND)
    return np.where(readable, area_px[chosen], 0), np.where(readable, depth[chosen], 0).astype(float)
