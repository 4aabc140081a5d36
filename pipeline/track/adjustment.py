"""Fits the run to surveyed points, and says how well each position is known.

The error of the distance run is an offset, a scale, a random walk, and whatever went missing at each break.
Its most likely value at every trigger is a Gaussian process regression on the points.
"""

from collections.abc import Sequence
from itertools import product

import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points

_OFFSET_M = 100.0
# Each root metre. A wheel on the inside of a curve drifts far more than the least, so the points choose.
_WALKS_M = (0.004, 0.008, 0.016, 0.032, 0.064)
_SCALE_FACTORS = (1, 5, 25)
_ODDS = 1.0  # the log likelihood by which each next one of those must be better
# A point is refused only if no wheel could explain it.
_WILDEST_WALK_M, _WILDEST_SCALE, _DEVIATIONS = 0.05, 0.01, 4
_WRONG_WHEEL = 0.2
_RINGS_SETTLED = 0.3
_POINTS_AT_ONCE = 256


class Anchor(msgspec.Struct, frozen=True):
    """At `trigger`, which has a fraction, the run measured `measured_m` from its start, and the survey `true_m`."""

    trigger: float
    measured_m: float
    true_m: float
    error_m: float


class Doubt(msgspec.Struct, frozen=True):
    """`shares` of an unknown distance went missing on the steps from `first`. With `ring_m` it is whole rings."""

    first: int
    shares: Points
    error_m: float
    ring_m: float | None = None


class Adjusted(msgspec.Struct, frozen=True):
    """By trigger: `added_m` and `errors_m`, a standard deviation. By anchor: the next three. By doubt: the last two."""

    added_m: Points
    errors_m: Points
    used: NDArray[np.bool_]
    residuals_m: Points
    by_others_m: Points
    scale: float
    scale_error: float
    missing_m: Points
    settled: NDArray[np.bool_]


class Adjustment:
    """`slack` is the variance, beyond the walk's, that has built up by each trigger. The first anchor is the start."""

    def __init__(self, ahead_m: Points, slack: Points, anchors: Sequence[Anchor], doubts: Sequence[Doubt]) -> None:
        self._anchors, self._doubts = anchors, doubts
        numbers = np.arange(len(ahead_m))
        places = np.array([anchor.trigger for anchor in anchors])
        # Every array of points has the anchors, and then the triggers.
        self._measured_m = np.concatenate([[anchor.measured_m for anchor in anchors], ahead_m])
        travel_m = np.abs(np.diff(ahead_m, prepend=0)).cumsum()
        self._travel_m, self._slack = (np.append(np.interp(places, numbers, each), each) for each in (travel_m, slack))
        self._places = np.append(places, numbers)
        self._anchor_terms = self._terms_at(slice(len(anchors)))
        self._misses_m = np.array([anchor.true_m - anchor.measured_m for anchor in anchors])
        self._noise = np.array([anchor.error_m**2 for anchor in anchors])

    def solve(self, scale: float, scale_error: float) -> Adjusted:
        """`scale` is the share by which the true distance is expected to be longer."""
        means = np.array([0, scale, *[0] * len(self._doubts)], float)
        errors = np.array([_OFFSET_M, scale_error, *[doubt.error_m for doubt in self._doubts]])
        used = self._plausible(means, errors)
        means[0] = np.median(self._misses_m[used])
        errors, walk_m = self._likeliest(used, means, errors)
        values, spreads = self._terms_given(used, means, errors, walk_m)
        # For the positions, a break that the joints bridged is whole rings or nothing. The errors keep any doubt.
        fixed, settled = errors.copy(), np.ones(len(errors), bool)
        for term, doubt in enumerate(self._doubts, 2):
            settled[term] = spreads[term] < (_RINGS_SETTLED * doubt.ring_m if doubt.ring_m else 0.5 * doubt.error_m)
            if doubt.ring_m:
                told = settled[term] or abs(values[term]) > 2 * spreads[term]
                means[term], fixed[term] = told * round(values[term] / doubt.ring_m) * doubt.ring_m, 0.005
        values = self._terms_given(used, means, fixed, walk_m)[0]
        inverse, weights = self._weights(used, means, fixed, walk_m)
        added_m = np.concatenate(
            [
                self._terms_at(each) @ means + self._covariance(each, used, fixed, walk_m) @ weights
                for each in self._in_turn()
            ]
        )
        count = len(self._anchors)
        residuals_m = added_m[:count] - self._misses_m
        by_others_m = residuals_m.copy()
        by_others_m[used] = -weights / inverse.diagonal() if len(used) > 1 else np.nan
        errors_m = self._errors_m(used, np.where(settled, fixed, errors), walk_m)[count:]
        is_used = np.isin(np.arange(count), used)
        return Adjusted(
            added_m[count:], errors_m, is_used, residuals_m, by_others_m, values[1], spreads[1], values[2:], settled[2:]
        )

    def _plausible(self, means: Points, errors: Points) -> NDArray[np.intp]:
        """The longest chain of anchors in which each agrees with the one before. In a tie, the start's."""
        order = np.argsort([anchor.trigger for anchor in self._anchors], kind="stable")
        misses_m, measured_m = self._misses_m[order], self._measured_m[order]
        far = np.abs(np.diff(measured_m)) > 1
        scales = np.diff(misses_m)[far] / np.diff(measured_m)[far]
        scale, scale_error = means[1], max(errors[1], _WILDEST_SCALE)
        if len(scales) >= 3 and abs(np.median(scales)) < _WRONG_WHEEL:
            scale, scale_error = np.median(scales), _WILDEST_SCALE / 5
        shared = self._covariance(order, order, np.array([0, scale_error, *errors[2:]]), _WILDEST_WALK_M)
        own, misses_m = shared.diagonal() + self._noise[order], misses_m - scale * measured_m
        agree = np.subtract.outer(misses_m, misses_m) ** 2 <= _DEVIATIONS**2 * (np.add.outer(own, own) - 2 * shared)
        lengths, before = 1 + (order == 0) / 2, np.full(len(order), -1)
        for at in range(1, len(order)):
            if agree[at, :at].any():
                before[at] = np.where(agree[at, :at], lengths[:at], 0).argmax()
                lengths[at] += lengths[before[at]]
        chain = [int(lengths.argmax())]
        while before[chain[-1]] >= 0:
            chain.append(int(before[chain[-1]]))
        return np.sort(order[chain])

    def _likeliest(self, used: NDArray[np.intp], means: Points, errors: Points) -> tuple[Points, float]:
        """The errors, with the scale's widened, and the walk: each the least that the points allow."""
        tried = []
        for (wider, factor), (longer, walk_m) in product(enumerate(_SCALE_FACTORS), enumerate(_WALKS_M)):
            widened = np.concatenate([errors[:1], errors[1:2] * factor, errors[2:]])
            tried.append((self._likelihood(used, means, widened, walk_m) - _ODDS * (wider + longer), widened, walk_m))
        return max(tried, key=lambda each: each[0])[1:]

    def _covariance(
        self, points: slice | NDArray[np.intp], used: NDArray[np.intp], errors: Points, walk_m: float
    ) -> Points:
        terms = self._terms_at(points) if isinstance(points, slice) else self._anchor_terms[points]
        shared: Points = (terms * errors**2) @ self._anchor_terms[used].T
        return shared + np.minimum.outer(self._walked(points, walk_m), self._walked(used, walk_m))

    def _inverse(self, used: NDArray[np.intp], errors: Points, walk_m: float) -> Points:
        return np.linalg.inv(self._covariance(used, used, errors, walk_m) + np.diag(self._noise[used]))

    def _weights(self, used: NDArray[np.intp], means: Points, errors: Points, walk_m: float) -> tuple[Points, Points]:
        inverse = self._inverse(used, errors, walk_m)
        return inverse, inverse @ (self._misses_m[used] - self._anchor_terms[used] @ means)

    def _likelihood(self, used: NDArray[np.intp], means: Points, errors: Points, walk_m: float) -> float:
        inverse, weights = self._weights(used, means, errors, walk_m)
        return (
            float(np.linalg.slogdet(inverse)[1] - weights @ (self._misses_m[used] - self._anchor_terms[used] @ means))
            / 2
        )

    def _terms_given(
        self, used: NDArray[np.intp], means: Points, errors: Points, walk_m: float
    ) -> tuple[Points, Points]:
        inverse, weights = self._weights(used, means, errors, walk_m)
        shared = (self._anchor_terms[used] * errors**2).T
        return means + shared @ weights, np.sqrt((errors**2 - (shared @ inverse * shared).sum(axis=1)).clip(0))

    def _errors_m(self, used: NDArray[np.intp], errors: Points, walk_m: float) -> Points:
        own = self._covariance(used, used, errors, walk_m) + np.diag(self._noise[used])
        # By the Cholesky factor, as the offset's variance is so much larger than what is left.
        factor, errors_m = np.linalg.cholesky(own), []
        for points in self._in_turn():
            explained = np.linalg.solve(factor, self._covariance(points, used, errors, walk_m).T)
            prior = self._terms_at(points) ** 2 @ errors**2 + self._walked(points, walk_m)
            errors_m.append(np.sqrt((prior - (explained**2).sum(axis=0)).clip(0)))
        return np.concatenate(errors_m)

    def _in_turn(self) -> list[slice]:
        """Every point, a few at a time: a night's triggers by its markers would be gigabytes."""
        return [slice(first, first + _POINTS_AT_ONCE) for first in range(0, len(self._places), _POINTS_AT_ONCE)]

    def _terms_at(self, points: slice) -> Points:
        places, doubts = self._places[points], self._doubts
        ramps = [np.interp(places, doubt.first + np.arange(-1, len(doubt.shares)), _ramp(doubt)) for doubt in doubts]
        return np.column_stack([np.ones(len(places)), self._measured_m[points], *ramps])

    def _walked(self, points: slice | NDArray[np.intp], walk_m: float) -> Points:
        return walk_m**2 * self._travel_m[points] + self._slack[points]


def _ramp(doubt: Doubt) -> Points:
    return np.append(0, doubt.shares.cumsum())
