"""Gathers the rings that are known, wherever they were given, and numbers the rest from them."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from calibration.chainage import read_chainage
from calibration.errors import InputError
from calibration.tunnel import Points
from pipeline.track.joints import sight
from pipeline.track.landmarks import Landmarks
from pipeline.track.records import Corrections, Finding, Track
from pipeline.track.rings import KnownRing, Lining
from pipeline.track.survey import Survey
from rig.events import Frame
from rig.run.manifest import Manifest

ENTERED_M = 0.1  # a run that starts at a joint starts in the ring that it enters
_AHEAD_M = 25.0  # during a run, how far past the latest frame the rings are numbered
_BLOCK, _BLOCKS_KEPT = 128, 16  # triggers in a block, and the fewest blocks whose rings are numbered during a run


def tells_rings_apart(error_m: float, pitch_m: float) -> bool:
    return 3 * error_m < pitch_m / 2


class Numbering:
    """`start_m` is where the run began, as fitted, and `typed` has each ring that the crew typed, with its place.

    `error_m` gives the standard error of the fit at a place.
    """

    def __init__(
        self,
        lining: Lining,
        corrections: Corrections,
        start_m: float,
        typed: Sequence[tuple[int, float]] = (),
        error_m: Callable[[float], float] = lambda _: 0.0,
    ) -> None:
        manifest, rings = corrections.manifest, corrections.manifest.rings
        self.lining, self._line = lining, manifest.start.notation
        self._step, self.findings = 1 if rings.numbers == "increasing" else -1, list[Finding]()
        listed = {int(each.given): self._read(each.chainage) for each in corrections.markers if each.by == "ring"}
        self._listed = {number: at_m for number, at_m in listed.items() if at_m is not None}
        known = [KnownRing(*each) for each in typed]
        at_m = self._read(rings.at) if rings.at else start_m + manifest.sign * ENTERED_M
        if rings.number is not None and at_m is not None:
            known.append(KnownRing(rings.number, at_m))
        for ends_m in lining.without(known):
            known += self._surest_listed(*ends_m, error_m)
        if self._listed and lining.rhythm and not known:
            text = "No listed ring is on the run and near enough to its start or a marker to be told from the next."
            self.findings.append(Finding("rings", f"{text} Give `relocate --ring` too."))
        self.numbers, findings = lining.numbered(known, self._step, self._line.write)
        self.findings += findings

    def listed_joints(self) -> Iterator[tuple[int, float, float]]:
        """For each listed ring of the run: its number, and where it begins by the list and by the run."""
        for at, number in enumerate(self.numbers):
            if number in self._listed:
                yield number, self._listed[number], self.lining.joints_m[at + (self._step < 0)]

    def _surest_listed(self, start_m: float, end_m: float, error_m: Callable[[float], float]) -> list[KnownRing]:
        """One or none. A listed ring is told from its neighbours by its place alone."""
        assert self.lining.rhythm
        pitch_m = self.lining.rhythm.pitch_m
        middles = (KnownRing(number, at_m + self._step * pitch_m / 2) for number, at_m in self._listed.items())
        there = sorted((ring for ring in middles if start_m <= ring.at_m < end_m), key=lambda ring: error_m(ring.at_m))
        return [ring for ring in there[:1] if tells_rings_apart(error_m(ring.at_m), pitch_m)]

    def _read(self, chainage: str) -> float | None:
        """It was read once already, but the line may have been changed since."""
        try:
            return read_chainage(chainage, line=self._line).metres
        except InputError as error:
            self.findings.append(Finding("rings", f"The ring at {chainage} isn't used: {error}"))
            return None


class _Block(NamedTuple):
    """The joints that some triggers' frames show, and the two ends of where those triggers were."""

    number: int
    joints_m: Points
    ends_m: tuple[float, float]


class RingCounter:
    """Counts the rings by the wheel alone, again and again during a run.

    So that this costs no more as the run gets longer, it covers only the latest blocks, and carries a number along.
    """

    def __init__(self, manifest: Manifest) -> None:
        self._survey = Survey(manifest)
        self._blocks: list[_Block] = []
        self._carried: list[tuple[int, float]] = []

    def track(self, seen_from: Callable[[int], Iterable[tuple[Frame, Landmarks]]]) -> Track:
        """`seen_from` gives the frames from a trigger on, in order."""
        del self._blocks[-2:]  # frames are stored a little out of order
        first = (self._blocks[-1].number + 1) * _BLOCK if self._blocks else 0
        for number, pairs in groupby(seen_from(first), lambda each: each[0].trigger.number // _BLOCK):
            if len(self._blocks) >= 2 * _BLOCKS_KEPT:
                self._carry()
            self._blocks.append(self._block(number, list(pairs)))
        return self._counted()

    def _carry(self) -> None:
        track = self._counted()
        del self._blocks[:-_BLOCKS_KEPT]
        # One at each end of the blocks that are settled, as a station between them breaks the count.
        rings = (bisect_right(track.joints_m, sum(self._blocks[at].ends_m) / 2) - 1 for at in (0, -3))
        self._carried = [
            (number, (track.joints_m[at] + track.joints_m[at + 1]) / 2)
            for at in rings
            if 0 <= at < len(track.rings) and (number := track.rings[at]) is not None
        ]

    def _counted(self) -> Track:
        manifest = self._survey.manifest
        ends_m = [at_m for block in self._blocks for at_m in block.ends_m] or [manifest.start.metres]
        behind_m, ahead_m = (_AHEAD_M / 10, _AHEAD_M)[:: manifest.sign]
        seen_m = np.concatenate([np.empty(0), *(block.joints_m for block in self._blocks)])
        lining = Lining(seen_m, manifest.config.tunnel.ring_m, (min(ends_m) - behind_m, max(ends_m) + ahead_m))
        numbers = Numbering(lining, Corrections(manifest), manifest.start.metres, self._carried).numbers
        return Track(joints_m=lining.joints_m, rings=numbers)

    def _block(self, number: int, seen: list[tuple[Frame, Landmarks]]) -> _Block:
        places_m = {frame.trigger.number: self._survey.metres(frame.trigger) for frame, _ in seen}
        joints = sight(seen, self._survey)
        seen_m = np.add(joints.ahead_m * self._survey.manifest.sign, [places_m[n] for n in joints.triggers.tolist()])
        return _Block(number, seen_m, (min(places_m.values()), max(places_m.values())))
