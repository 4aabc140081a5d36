"""Gathers the rings that are known, wherever they were given, and numbers the rest from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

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
_BLOCK = 256  # triggers


class Numbering:
    """`start_m` is where the run began, as fitted, and `typed` has each ring that the crew typed, with its place."""

    def __init__(
        self, lining: Lining, corrections: Corrections, start_m: float, typed: Sequence[tuple[int, float]] = ()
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
        if self._listed and lining.rhythm and not known:
            number = min(self._listed, key=lambda number: abs(self._listed[number] - start_m))
            known.append(KnownRing(number, self._listed[number] + self._step * lining.rhythm.pitch_m / 2))
        self.numbers, findings = lining.numbered(known, self._step, self._line.write)
        self.findings += findings

    def listed_joints(self) -> Iterator[tuple[int, float, float]]:
        """For each listed ring of the run: its number, and where it begins by the list and by the run."""
        for at, number in enumerate(self.numbers):
            if number in self._listed:
                yield number, self._listed[number], self.lining.joints_m[at + (self._step < 0)]

    def _read(self, chainage: str) -> float | None:
        """It was read once already, but the line may have been changed since."""
        try:
            return read_chainage(chainage, line=self._line).metres
        except InputError as error:
            self.findings.append(Finding("rings", f"The ring at {chainage} isn't used: {error}"))
            return None


class RingCounter:
    """Counts the rings by the wheel alone, again and again during a run. It reads only the latest frames each time."""

    def __init__(self, manifest: Manifest) -> None:
        self._survey = Survey(manifest)
        self._joints_m: list[Points] = []  # by block of triggers
        self._ends_m = [manifest.start.metres] * 2

    def track(self, seen_from: Callable[[int], Iterable[tuple[Frame, Landmarks]]]) -> Track:
        """`seen_from` gives the frames from a trigger on, in order."""
        manifest = self._survey.manifest
        del self._joints_m[-2:]  # frames are stored a little out of order
        for block, pairs in groupby(
            seen_from(len(self._joints_m) * _BLOCK), lambda each: each[0].trigger.number // _BLOCK
        ):
            self._joints_m += [np.empty(0)] * (block - len(self._joints_m))
            self._joints_m.append(self._placed(list(pairs)))
        behind_m, ahead_m = (_AHEAD_M / 10, _AHEAD_M)[:: manifest.sign]
        span_m = self._ends_m[0] - behind_m, self._ends_m[1] + ahead_m
        lining = Lining(np.concatenate([np.empty(0), *self._joints_m]), manifest.config.tunnel.ring_m, span_m)
        numbers = Numbering(lining, Corrections(manifest), manifest.start.metres).numbers
        return Track(joints_m=lining.joints_m, rings=numbers)

    def _placed(self, seen: list[tuple[Frame, Landmarks]]) -> Points:
        places_m = {frame.trigger.number: self._survey.metres(frame.trigger) for frame, _ in seen}
        self._ends_m = [pick(*self._ends_m, *places_m.values()) for pick in (min, max)]
        joints = sight(seen, self._survey)
        return np.add(joints.ahead_m * self._survey.manifest.sign, [places_m[n] for n in joints.triggers.tolist()])
