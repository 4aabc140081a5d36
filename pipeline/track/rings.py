"""Counts the rings between the joints that were seen, and numbers them from those that are known."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise

import msgspec
import numpy as np

from calibration.tunnel import Points
from pipeline.track.joints import SAME_JOINT_M, rhythm
from pipeline.track.records import Finding

_NARROWEST = 0.55  # of a ring. Of two joints that are closer, one is false.
_MOST_UNSEEN = 25  # rings. A longer stretch with no joint may be a station, which has none.
_MISCOUNT = 0.3  # of a ring
_ON_JOINT_M = 0.03
_PITCH_ERROR = 0.0005
_RELOCATE = "Give `relocate --ring N@CHAINAGE` for a ring"
_LIST_ONE = "Give `relocate --markers` a list with a ring near that stretch's start, or near a marker."


class KnownRing(msgspec.Struct, frozen=True):
    number: int
    at_m: float


class Lining:
    """`joints_m` has the joints that were seen, those between them, and as many more as it takes to span the run."""

    def __init__(self, seen_m: Points, nominal_m: float, span_m: tuple[float, float]) -> None:
        distinct_m = _distinct(seen_m)
        self.rhythm = rhythm(np.diff(distinct_m), nominal_m)
        self.seen_m = _without_false(distinct_m.tolist(), self.rhythm.pitch_m) if self.rhythm else []
        self.joints_m: list[float] = []
        self._stretches: list[range] = []  # of unbroken rings, each by the index of its first joint
        self._doubts: list[tuple[float, float]] = []
        if self.rhythm:
            self._fill(self.rhythm.pitch_m, span_m)

    def cut(self, at_m: float) -> None:
        """No ring beyond there is counted from one before it."""
        at = bisect_right(self.joints_m, at_m) - 1
        parts = ([range(each.start, at), range(at, each.stop)] if at in each else [each] for each in self._stretches)
        self._stretches = [each for both in parts for each in both if each]

    def without(self, known: Sequence[KnownRing]) -> list[tuple[float, float]]:
        """The ends of each stretch of unbroken rings that has none of those."""
        ends_m = ((self.joints_m[stretch.start], self.joints_m[stretch.stop]) for stretch in self._stretches)
        return [(start_m, end_m) for start_m, end_m in ends_m if not any(start_m <= r.at_m < end_m for r in known)]

    def numbered(
        self, known: Sequence[KnownRing], step: int, write: Callable[[float], str]
    ) -> tuple[list[int | None], list[Finding]]:
        """Each ring is counted from the nearest known one. `step` is 1 if numbers rise with chainage, else -1."""
        numbers: list[int | None] = [None] * max(len(self.joints_m) - 1, 0)
        if not known:
            return numbers, []
        if not numbers:
            return numbers, [Finding("rings", "Too few ring joints were found, so the rings aren't numbered.")]
        texts = []
        places = sorted((bisect_right(self.joints_m, ring.at_m) - 1, ring.number) for ring in known)
        for stretch in self._stretches:
            if not (here := [(at, number) for at, number in places if at in stretch]):
                ends = f"{write(self.joints_m[stretch.start])} to {write(self.joints_m[stretch.stop])}"
                texts.append(f"No ring is known from {ends}, so none there is numbered. {_LIST_ONE}")
                continue
            for at in stretch:
                nearest, number = min(here, key=lambda place: abs(place[0] - at))
                numbers[at] = number + step * (at - nearest)
            for (at, number), (later, other) in pairwise(here):
                if (counted := number + step * (later - at)) != other:
                    hint = "--ring-numbers" if number - step * (later - at) == other else "both numbers"
                    texts.append(f"Counting from ring {number} makes ring {other} ring {counted}. Check {hint}.")
        for ring in known:
            if np.abs(np.subtract(self.joints_m, ring.at_m)).min() < _ON_JOINT_M:
                texts.append(f"Ring {ring.number} is given at a joint, so it could be either. {_RELOCATE}'s middle.")
        for start_m, end_m in self._doubts:
            where = f"{write(start_m)} to {write(end_m)}"
            texts.append(f"From {where} is no whole number of rings, so the numbers past there could be one out.")
        return numbers, [Finding("rings", text) for text in texts]

    def mean_pitch_m(self) -> float | None:
        """Leaving out odd rings. None unless there are enough for their unevenness to average out."""
        if self.rhythm is None:
            return None
        gaps_m = np.diff(self.seen_m)
        gaps_m = gaps_m[np.abs(self.rhythm.misses_m(gaps_m)) <= self.rhythm.slack_m]
        length_m, rings = float(gaps_m.sum()), float(np.rint(gaps_m / self.rhythm.pitch_m).sum())
        return length_m / rings if length_m * _PITCH_ERROR >= self.rhythm.spread_m * rings**0.5 > 0 else None

    def _fill(self, pitch_m: float, span_m: tuple[float, float]) -> None:
        cuts = np.flatnonzero(np.diff(self.seen_m) > (_MOST_UNSEEN + 0.5) * pitch_m) + 1
        parts = np.split(np.array(self.seen_m), cuts)
        for part in parts:
            first = len(self.joints_m)
            # Beside a stretch with no joints, the rings may really end.
            spare_m = part[0] - span_m[0] if part is parts[0] else 0, span_m[1] - part[-1] if part is parts[-1] else 0
            before, after = np.ceil(np.divide(spare_m, pitch_m)).clip(0, _MOST_UNSEEN).astype(int).tolist()
            self.joints_m += (part[0] - pitch_m * np.arange(before, 0, -1)).tolist()
            for start_m, end_m in pairwise(part.tolist()):
                rings = max(round(exact := (end_m - start_m) / pitch_m), 1)
                self.joints_m += [start_m + ring * ((end_m - start_m) / rings) for ring in range(rings)]
                if abs(exact - rings) > _MISCOUNT:
                    self._doubts.append((start_m, end_m))
            self.joints_m += (part[-1] + pitch_m * np.arange(after + 1)).tolist()
            self._stretches.append(range(first, len(self.joints_m) - 1))


def _distinct(seen_m: Points) -> Points:
    """A joint in the overlap of two frames, or on a stretch that was run again, is seen more than once."""
    seen_m = np.sort(seen_m)
    joints = (np.diff(seen_m, prepend=-np.inf) > SAME_JOINT_M).cumsum() - 1
    return np.asarray(np.bincount(joints, seen_m) / np.bincount(joints), np.float64)


def _without_false(joints_m: list[float], pitch_m: float) -> list[float]:
    """Of two that are too close, the one stays that is more nearly whole rings from their neighbours."""
    kept: list[float] = []
    for index, at_m in enumerate(joints_m):
        if kept and at_m - kept[-1] < _NARROWEST * pitch_m:
            rings = np.subtract.outer([kept[-1], at_m], kept[-3:-1] + joints_m[index + 1 : index + 3]) / pitch_m
            kept[-1] = (kept[-1], at_m)[int(np.abs(rings - np.rint(rings)).sum(axis=1).argmin())]
        else:
            kept.append(at_m)
    return kept
