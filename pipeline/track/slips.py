"""Finds where the wheel slipped or its encoder died, and by how much, from the images' motion and the ring joints.

The wheel stands unless the evidence is against it. Step n is from trigger n - 1 to trigger n, and distances are
ahead of the start.
"""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.track.bridging import Break, Bridger, unseen_slips
from pipeline.track.joints import Sightings, rhythm
from pipeline.track.motion import CameraMotion

_LEAST_M, _LEAST_BINS, _DEVIATIONS = 0.004, 0.6, 4  # a step differs from the wheel's if it is beyond all three
_MOST_NOISE_M = 0.03
_AGREED_M = 0.02
_SILENT = 0.02
_LATE = 1.05
_JOINED_STEPS = 3
_DECISIVE = 9  # the χ² by which the joints must prefer one story
# Without the joints' word, a small and lasting difference is more likely a change of section than slip.
_SMALL, _LARGE, _LASTING_M = 0.02, 0.25, 15.0

Witness = Literal["images", "joints", "markers"]


class Slip(msgspec.Struct, frozen=True):
    """The steps from `first` to `last`. The `witness` makes them `seen_m` longer, and `added_m` was put on."""

    first: int
    last: int
    wheel_m: float
    seen_m: float
    added_m: float
    witness: Witness
    silent: bool  # on some step the vehicle moved, and the wheel counted nothing
    gap: Break | None = None

    def meets(self, other: Slip) -> bool:
        return self.first <= other.last and other.first <= self.last


class Progress:
    """`ahead_m` is the vehicle's distance at each trigger, on the wheel's scale, with each of `slips` made good."""

    def __init__(
        self, wheel_m: Points, times_s: Points, cameras: Sequence[CameraMotion], joints: Sightings, ring_m: float
    ) -> None:
        self.slips: list[Slip] = []
        self._cameras, self._joints, self._wheel_m = cameras, joints, wheel_m
        self._times_s = times_s
        self._steps_m = steps_m = np.diff(wheel_m, prepend=wheel_m[:1])
        self._added_m = np.zeros(len(wheel_m))
        apart = sum((camera.apart for camera in cameras), np.zeros(len(wheel_m), np.intp))
        by_camera_m = np.array([camera.steps_m for camera in cameras] or [np.nan * steps_m])
        reach_m = min((camera.reach_m for camera in cameras), default=0)
        # A wheel that slips doesn't run far backwards, so frames that match across such a step only look alike.
        by_camera_m[:, steps_m < -reach_m] = np.nan
        seen_m = _agreed(by_camera_m - steps_m, apart)
        self.checked = np.isfinite(seen_m)
        noise_m = 1.48 * float(np.median(np.abs(seen_m[self.checked]))) if self.checked.any() else 0
        bins_m = [_LEAST_BINS * abs(camera.bin_m) for camera in cameras]
        self._least_m = max(_LEAST_M, *bins_m, min(_DEVIATIONS * noise_m, _MOST_NOISE_M))
        differs_m = np.where(np.abs(seen_m) > self._least_m, seen_m, 0)
        broken = ~self.checked & (apart > 0) & (steps_m >= 0)
        suspect = (differs_m != 0) | broken
        self._rhythm = rhythm(self._gaps_m(self._added_m)[np.diff(suspect.cumsum()[joints.triggers]) == 0], ring_m)
        if self._rhythm:
            self._joints = joints = joints.in_step(self._ahead_m(differs_m), self._rhythm)
        bridged = np.zeros(len(wheel_m), bool)
        bridger = Bridger(steps_m + differs_m, times_s, self.checked, broken, reach_m, joints, self._rhythm)
        for steps in _stretches(suspect):
            gap = bridger.bridge(steps, abs(float(differs_m[steps].sum())) > _AGREED_M)
            bridged[steps] = gap is not None
            if gap or self._believed(steps, differs_m[steps], bool(broken[steps].any())):
                self._added_m[steps] = differs_m[steps] + (gap.added_m if gap else 0)
            if gap or differs_m[steps].any():
                self._note(steps, float(differs_m[steps].sum()), "images", gap)
        if self._rhythm:
            gaps_m = np.where(np.diff(bridged.cumsum()[joints.triggers]) == 0, self._gaps_m(self._added_m), np.nan)
            steps_m = steps_m + self._added_m
            for steps, miss_m, added_m in unseen_slips(steps_m, times_s, self.checked, joints, gaps_m, self._rhythm):
                self._added_m[steps] += added_m
                self._note(steps, miss_m, "joints")
        for step in np.flatnonzero(~self.checked & (self._steps_m < 0)).tolist() if cameras else ():
            self._rejoin(step)
        self.slips.sort(key=lambda slip: slip.first)

    @property
    def ahead_m(self) -> Points:
        return self._ahead_m(self._added_m)

    def room_for(self, missing_m: float, steps: slice) -> Slip | None:
        """Where among those steps that distance could have gone missing unseen: those that took too long."""
        steps_m, spans_s = (self._steps_m + self._added_m)[steps], np.diff(self._times_s, prepend=0)[steps].clip(1e-6)
        if not len(steps_m):
            return None
        late_m = (np.median(steps_m / spans_s) * spans_s - _LATE * steps_m).clip(0) * (
            ~self.checked[steps] & (steps_m >= 0)
        )
        if late_m.sum() < missing_m / 2:
            return None
        first, last = np.flatnonzero(late_m)[[0, -1]].tolist()
        shares = late_m[first : last + 1] / late_m.sum()
        counted_m, gap = float(steps_m[first : last + 1].sum()), Break(0 * shares, shares, missing_m, None)
        return Slip(steps.start + first, steps.start + last, counted_m, 0, 0, "markers", False, gap)

    def _ahead_m(self, added_m: Points) -> Points:
        ahead_m: Points = self._wheel_m + added_m.cumsum()
        return ahead_m

    def _note(self, steps: slice, seen_m: float, witness: Witness, gap: Break | None = None) -> None:
        wheel_m, added_m = float(self._steps_m[steps].sum()), float(self._added_m[steps].sum())
        silent = bool((np.abs(self._steps_m[steps]) < _SILENT * self._added_m[steps]).any())
        self.slips.append(Slip(steps.start, steps.stop - 1, wheel_m, seen_m, added_m, witness, silent, gap))

    def _gaps_m(self, added_m: Points) -> Points:
        return self._joints.gaps_m(self._ahead_m(added_m))

    def _believed(self, steps: slice, differs_m: Points, has_holes: bool) -> bool:
        if self._rhythm and not has_holes:
            told_m = np.zeros(len(self._wheel_m))
            told_m[steps] = differs_m
            by_wheel, by_images = (self._rhythm.misses_m(self._gaps_m(each)) for each in (0 * told_m, told_m))
            margin = float((by_wheel**2 - by_images**2).sum()) / self._rhythm.spread_m**2
            # The joints can't see a slip of whole rings, so they are no reason to doubt a large one.
            if margin > _DECISIVE or (margin < -_DECISIVE and np.abs(differs_m).max() < _LARGE * self._rhythm.pitch_m):
                return margin > 0
        length_m = float(np.abs(self._steps_m[steps] + differs_m).sum())
        share = float(np.abs(differs_m).sum()) / max(length_m, self._least_m)
        return share >= (_SMALL if length_m <= _LASTING_M else _LARGE)

    def _rejoin(self, step: int) -> None:
        """After backing up, the first frames are matched with those of the first pass."""
        ahead_m = self.ahead_m
        earlier = int(np.abs(ahead_m[:step] - ahead_m[step]).argmin())
        expected_m = float(ahead_m[step] - ahead_m[earlier])
        seen_m = np.array([[camera.between(earlier, step, expected_m) - expected_m] for camera in self._cameras])
        (differs_m,) = _agreed(seen_m, np.isnan(seen_m).sum(axis=0)).tolist()
        self.checked[step] = np.isfinite(differs_m)
        if abs(differs_m) > self._least_m:
            self._added_m[step] += differs_m
            self._note(slice(step, step + 1), differs_m, "images")


def _agreed(differences_m: Points, unmatched: NDArray[np.intp]) -> Points:
    """For each step, the cameras' median difference from the wheel or, of two, the lesser. NaN if they don't agree."""
    counts, steps = np.isfinite(differences_m).sum(axis=0), np.arange(differences_m.shape[1])
    ordered = np.sort(differences_m, axis=0)
    low, high = ordered[np.maximum(counts - 1, 0) // 2, steps], ordered[counts // 2, steps]
    agreed = np.where(np.abs(low) <= np.abs(high), low, high)
    votes = (np.abs(differences_m - agreed) <= _AGREED_M).sum(axis=0)
    alone = (votes == 1) & (counts + unmatched > 1) & (np.abs(agreed) > _AGREED_M)
    return np.where(alone, np.nan, agreed)


def _stretches(suspect: NDArray[np.bool_]) -> list[slice]:
    steps = np.flatnonzero(suspect)
    parts = np.split(steps, np.flatnonzero(np.diff(steps) > _JOINED_STEPS) + 1)
    return [slice(int(part[0]), int(part[-1]) + 1) for part in parts if len(part)]
