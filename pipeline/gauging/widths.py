"""From a profile's area and depth to a width and its 90% interval, in pixels.

A crack is taken for a bar of some width and darkness, under some blur. Its area is width times darkness, and its area
over its depth depends only on width and blur. The gauge says which darknesses and blurs are likely, so each pair of
readings gives a probability for every width. A fine crack's width then rests on the darkness, and a wide one's on its
shape.
"""

import math
from functools import lru_cache

import numpy as np
import scipy  # its parts load when first used, which a `detect` with no scale never does

from calibration.gauge import Gauge
from pipeline.gauging.polylines import Values

SAMPLING_BLUR_PX = math.sqrt(1 / 6)  # reading between pixels adds this much

_SHAPE_ERROR = 0.03  # of area over depth: no crack is quite a bar
# Student's degrees of freedom. A crack far paler than the gauge says is likelier than a blur far greater, so a wide
# pale crack is still measured by its shape.
_HEAVY_TAILS, _LIGHT_TAILS = 3, 30
_AREAS_PX = np.geomspace(0.02, 60, 72)
_SPREADS_PX = np.geomspace(1, 60, 72)
_WIDTHS_PX = np.geomspace(0.015, 75, 480)


def spread_px(width_px: Values, blur_px: Values | float) -> Values:
    """A blurred bar's area over its depth, as it is sampled."""
    return np.asarray(width_px / scipy.special.erf(width_px / (math.sqrt(8) * np.hypot(blur_px, SAMPLING_BLUR_PX))))


def widths_px(area_px: Values, depth: Values, gauge: Gauge) -> Values:
    """A row of the low end, the width and the high end for each section. NaN where there is no reading."""
    read = (area_px > 0) & (depth > 0)
    places = [_place(area_px[read], _AREAS_PX), _place(area_px[read] / depth[read], _SPREADS_PX)]
    widths = np.full((len(read), 3), np.nan)
    for column, table in enumerate(_tables(gauge)):
        widths[read, column] = np.exp(scipy.ndimage.map_coordinates(table, places, order=1, mode="nearest"))
    return widths


def _place(values: Values, grid: Values) -> Values:
    return np.asarray(np.log(values / grid[0]) / math.log(grid[1] / grid[0]))


@lru_cache(maxsize=64)
def _tables(gauge: Gauge) -> list[Values]:
    """The logarithms of the three widths, for each area and spread."""
    darkness = _AREAS_PX[:, None] / _WIDTHS_PX
    by_area = (
        _likelihood(darkness - gauge.darkness, gauge.darkness_error) * darkness * np.where(darkness > 1.03, 1e-9, 1)
    )
    error = math.log1p(gauge.blur_error_px / gauge.blur_px)
    blurs = np.sinh(np.linspace(-3, 3, 25)) * error / 2
    likely = _likelihood(blurs, error, _LIGHT_TAILS) * np.gradient(blurs)
    expected = np.log(spread_px(_WIDTHS_PX, gauge.blur_px * np.exp(blurs)[:, None]))
    by_spread = np.array(
        [likely @ _likelihood(math.log(each) - expected, 1.645 * _SHAPE_ERROR) for each in _SPREADS_PX]
    )
    tables = np.empty((3, len(_AREAS_PX), len(_SPREADS_PX)))
    logs, rows = np.log(_WIDTHS_PX), 2 * np.arange(len(_SPREADS_PX))[:, None]
    edges = np.tile(logs + (logs[1] - logs[0]) / 2, len(rows))
    for index, chances in enumerate(by_area):
        below = np.cumsum(chances * by_spread, axis=1)
        # Each row's shares are raised above the last one's, so that one interpolation serves them all.
        tables[:, index] = np.interp(
            rows + np.array([0.05, 0.5, 0.95]), (below / below[:, -1:] + rows).ravel(), edges
        ).T
    return list(tables)


def _likelihood(offset: Values, error: float, tails: int = _HEAVY_TAILS) -> Values:
    """Student's distribution, unscaled, with nine tenths of it within `error`."""
    base = 1 + (offset * (scipy.special.stdtrit(tails, 0.95) / error)) ** 2 / tails
    return np.asarray(base ** (-(tails + 1) / 2))
