"""How far the lining moved between two frames of one camera, from their signatures."""

import math
from collections.abc import Callable

import numpy as np

from calibration.tunnel import Points
from calibration.view import View
from pipeline.track.landmarks import GAIN, Signature
from pipeline.track.strips import STRIPS

_LEAST_OVERLAP = 0.06  # of a frame
_NEAR = 0.05  # of a frame: a match this close to the wheel's distance needs less proof
_STILL_BINS = 3

# A match's proof is in standard deviations, and its likeness is a share of the camera's usual correlation.
_NEAR_PROOF, _NEAR_LIKENESS = 4.0, 0.65
_FAR_PROOF, _FAR_LIKENESS = 6.5, 0.75
_GOOD_CORRELATION, _POOREST_USUAL = 0.7, 0.5
_ALIKE = 1.6  # the factor within which a frame's contrast and brightness count as usual


class CameraMotion:
    """`steps_m[n]` is the distance from trigger n - 1 to n on the wheel's scale, or NaN.

    `apart[n]` says that both frames are as good as those that match, should overlap, and don't match.
    `scale` is the images' distance over the wheel's. The wheel is the better ruler: that of the images
    changes with the range to the lining.
    """

    def __init__(
        self, first: Signature, view: View, wheel_steps_m: Points, at: Callable[[int], Signature | None]
    ) -> None:
        """`at` gives a trigger's signature. Show it each of them, in any order, and then `conclude`."""
        self._at, self._wheel_steps_m = at, wheel_steps_m
        self._bins = len(first.texture) // STRIPS
        self.bin_m = float(np.diff(view.to_lining(np.array(first.ends_px))[:, 0])[0]) / (self._bins - 1)
        most = math.floor(self._bins * (1 - _LEAST_OVERLAP))
        self._lags = np.arange(-most, most + 1)
        self._size = 1 << (2 * self._bins).bit_length()
        self.scale, self._usual = 1.0, _GOOD_CORRELATION
        # By trigger: the distance and the correlation of the near peak, and of the far one.
        self._found = np.tile([np.nan, 0.0, np.nan, 0.0], (len(wheel_steps_m), 1))
        self._looks = np.full((len(wheel_steps_m), 2), np.nan)

    def see(self, number: int, signature: Signature) -> None:
        self._looks[number] = signature.contrast, signature.brightness
        if earlier := self._at(number - 1):
            self._found[number] = self._peaks(earlier, signature, float(self._wheel_steps_m[number]))

    def conclude(self) -> None:
        wheel_steps_m, near = self._wheel_steps_m, self._found[:, 1]
        if np.count_nonzero(near) >= 3:
            self._usual = max(float(np.median(near[near != 0])), _POOREST_USUAL)
        self.steps_m = self._choose(self._found)
        self.scale = _scale(self.steps_m, wheel_steps_m, 20 * abs(self.bin_m))
        self.steps_m /= self.scale
        self.reach_m = int(self._lags[-1]) * abs(self.bin_m) / self.scale
        usual = self._usual_frames()
        overlapping = np.abs(wheel_steps_m) < self.reach_m * (1 - _LEAST_OVERLAP)
        self.apart = np.isnan(self.steps_m) & overlapping & usual & np.append(False, usual[:-1])
        del self._found, self._looks

    def between(self, earlier: int, later: int, expected_m: float) -> float:
        """The distance between any two triggers, or NaN."""
        if not ((one := self._at(earlier)) and (other := self._at(later))):
            return math.nan
        return float(self._choose(np.array(self._peaks(one, other, expected_m * self.scale)))) / self.scale

    def _choose(self, peaks: Points) -> Points:
        """The wheel gets the benefit of the doubt, as a tiled or brick lining matches in many places."""
        near_m, near, far_m, far = peaks.T
        elsewhere_m = np.where(far >= _FAR_LIKENESS * self._usual, far_m, np.nan)
        return np.where(near >= _NEAR_LIKENESS * self._usual, near_m, elsewhere_m)

    def _peaks(self, earlier: Signature, later: Signature, expected_m: float) -> tuple[float, ...]:
        """The best match near the expected distance, and the best of all: each a distance and a correlation."""
        correlations, proofs = self._correlate(earlier, later)
        lags, expected = self._lags, expected_m / self.bin_m
        tops = np.zeros(len(lags), bool)
        tops[1:-1] = (correlations[1:-1] > correlations[:-2]) & (correlations[1:-1] >= correlations[2:])
        near = tops & (proofs >= _NEAR_PROOF) & (np.abs(lags - expected) <= _NEAR * self._bins)
        # Dirt on a lens matches itself without moving.
        far = tops & (proofs >= _FAR_PROOF) & (np.abs(lags) > _STILL_BINS)
        return *self._best(correlations, near), *self._best(correlations, far)

    def _correlate(self, earlier: Signature, later: Signature) -> tuple[Points, Points]:
        pair = np.frombuffer(earlier.texture + later.texture, np.int8).reshape(2, STRIPS, self._bins) / np.float32(GAIN)
        spectra = np.fft.rfft(pair, self._size)
        products = np.fft.irfft((spectra[0] * spectra[1].conj()).sum(axis=0))[self._lags]
        before, after = sums = np.zeros((2, self._bins + 1), np.float32)
        (pair * pair).sum(axis=1).cumsum(axis=1, out=sums[:, 1:])
        ahead, behind = np.maximum(self._lags, 0), np.maximum(-self._lags, 0)
        energy = np.sqrt((before[-1 - behind] - before[ahead]) * (after[-1 - ahead] - after[behind])) + 1e-6
        return products / energy, products / np.sqrt(energy)

    def _best(self, correlations: Points, allowed: np.typing.NDArray[np.bool_]) -> tuple[float, float]:
        if not allowed.any():
            return math.nan, 0.0
        at = int(np.where(allowed, correlations, -1).argmax())
        left, top, right = correlations[at - 1 : at + 2].tolist()
        return (self._lags[at] + (left - right) / (2 * (left - 2 * top + right))) * self.bin_m, top

    def _usual_frames(self) -> np.typing.NDArray[np.bool_]:
        looks = self._looks
        if len(matched := looks[np.isfinite(self.steps_m)]) < 3:
            return np.zeros(len(looks), bool)
        return np.asarray((np.abs(np.log(looks / np.median(matched, axis=0))) < math.log(_ALIKE)).all(axis=1))


def _scale(steps_m: Points, wheel_steps_m: Points, shortest_m: float) -> float:
    """Steps that roughly agree with the wheel are preferred, lest a run that mostly slips should set the scale."""
    usable = np.isfinite(steps_m) & (wheel_steps_m > shortest_m) & (steps_m > 0)
    if not len(ratios := steps_m[usable] / wheel_steps_m[usable]):
        return 1.0
    close = ratios[np.abs(ratios - 1) < 0.03]
    return float(np.median(close if len(close) >= len(ratios) / 4 else ratios))
