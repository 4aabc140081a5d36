"""How far the lining moved between two frames of one camera, from their signatures."""

import math
from collections.abc import Mapping

import msgspec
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


class _Peak(msgspec.Struct, frozen=True):
    moved_m: float = math.nan
    correlation: float = 0.0


class CameraMotion:
    """`steps_m[n]` is the distance from trigger n - 1 to n on the wheel's scale, or NaN.

    `apart[n]` says that both frames are as good as those that match, should overlap, and don't match.
    `scale` is the images' distance over the wheel's. The wheel is the better ruler: that of the images
    changes with the range to the lining.
    """

    def __init__(self, signatures: Mapping[int, Signature], view: View, wheel_steps_m: Points) -> None:
        self._signatures = signatures
        first = next(iter(signatures.values()))
        self._bins = len(first.texture) // STRIPS
        self.bin_m = float(np.diff(view.to_lining(np.array(first.ends_px))[:, 0])[0]) / (self._bins - 1)
        most = math.floor(self._bins * (1 - _LEAST_OVERLAP))
        self._lags = np.arange(-most, most + 1)
        self._size = 1 << (2 * self._bins).bit_length()
        self.scale, self._usual = 1.0, _GOOD_CORRELATION
        pairs = {n: self._peaks(n - 1, n, float(wheel_steps_m[n])) for n in signatures if n - 1 in signatures}
        if len(near := [peak.correlation for peak, _ in pairs.values() if peak.correlation]) >= 3:
            self._usual = max(float(np.median(near)), _POOREST_USUAL)
        self.steps_m = np.full(len(wheel_steps_m), np.nan)
        self.steps_m[list(pairs)] = [self._choose(*peaks) for peaks in pairs.values()]
        self.scale = _scale(self.steps_m, wheel_steps_m, 20 * abs(self.bin_m))
        self.steps_m /= self.scale
        self.reach_m = most * abs(self.bin_m) / self.scale
        usual = self._usual_frames(len(wheel_steps_m))
        overlapping = np.abs(wheel_steps_m) < self.reach_m * (1 - _LEAST_OVERLAP)
        self.apart = np.isnan(self.steps_m) & overlapping & usual & np.append(False, usual[:-1])

    def between(self, earlier: int, later: int, expected_m: float) -> float:
        """The distance between any two triggers, or NaN."""
        if not (earlier in self._signatures and later in self._signatures):
            return math.nan
        return self._choose(*self._peaks(earlier, later, expected_m * self.scale)) / self.scale

    def _choose(self, near: _Peak, far: _Peak) -> float:
        """The wheel gets the benefit of the doubt, as a tiled or brick lining matches in many places."""
        if near.correlation >= _NEAR_LIKENESS * self._usual:
            return near.moved_m
        return far.moved_m if far.correlation >= _FAR_LIKENESS * self._usual else math.nan

    def _peaks(self, earlier: int, later: int, expected_m: float) -> tuple[_Peak, _Peak]:
        """The best match near the expected distance, and the best of all."""
        correlations, proofs = self._correlate(earlier, later)
        lags, expected = self._lags, expected_m / self.bin_m
        tops = np.pad((correlations[1:-1] > correlations[:-2]) & (correlations[1:-1] >= correlations[2:]), 1)
        near = tops & (proofs >= _NEAR_PROOF) & (np.abs(lags - expected) <= _NEAR * self._bins)
        # Dirt on a lens matches itself without moving.
        far = tops & (proofs >= _FAR_PROOF) & (np.abs(lags) > _STILL_BINS)
        return self._best(correlations, near), self._best(correlations, far)

    def _correlate(self, earlier: int, later: int) -> tuple[Points, Points]:
        textures = b"".join(self._signatures[number].texture for number in (earlier, later))
        pair = np.frombuffer(textures, np.int8).reshape(2, STRIPS, self._bins) / np.float32(GAIN)
        spectra = np.fft.rfft(pair, self._size)
        products = np.fft.irfft((spectra[0] * spectra[1].conj()).sum(axis=0))[self._lags]
        before, after = np.pad((pair * pair).sum(axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
        ahead, behind = self._lags.clip(0), (-self._lags).clip(0)
        energy = np.sqrt((before[-1 - behind] - before[ahead]) * (after[-1 - ahead] - after[behind])) + 1e-6
        return products / energy, products / np.sqrt(energy)

    def _best(self, correlations: Points, allowed: np.typing.NDArray[np.bool_]) -> _Peak:
        if not allowed.any():
            return _Peak()
        at = int(np.where(allowed, correlations, -1).argmax())
        left, top, right = correlations[at - 1 : at + 2].tolist()
        return _Peak((self._lags[at] + (left - right) / (2 * (left - 2 * top + right))) * self.bin_m, top)

    def _usual_frames(self, triggers: int) -> np.typing.NDArray[np.bool_]:
        looks = np.full((triggers, 2), np.nan)
        looks[list(self._signatures)] = [(each.contrast, each.brightness) for each in self._signatures.values()]
        if len(matched := looks[np.isfinite(self.steps_m)]) < 3:
            return np.zeros(triggers, bool)
        return np.asarray((np.abs(np.log(looks / np.median(matched, axis=0))) < math.log(_ALIKE)).all(axis=1))


def _scale(steps_m: Points, wheel_steps_m: Points, shortest_m: float) -> float:
    """Steps that roughly agree with the wheel are preferred, lest a run that mostly slips should set the scale."""
    usable = np.isfinite(steps_m) & (wheel_steps_m > shortest_m) & (steps_m > 0)
    if not len(ratios := steps_m[usable] / wheel_steps_m[usable]):
        return 1.0
    close = ratios[np.abs(ratios - 1) < 0.03]
    return float(np.median(close if len(close) >= len(ratios) / 4 else ratios))
