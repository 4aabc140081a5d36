"""Gathers the rings that are known, wherever they were given, and numbers the rest from them."""

from collections.abc import Iterator, Sequence

from calibration.chainage import read_chainage
from calibration.errors import InputError
from pipeline.track.joints import sight
from pipeline.track.landmarks import Landmarks
from pipeline.track.records import Corrections, Finding, Track
from pipeline.track.rings import KnownRing, Lining
from pipeline.track.survey import Survey
from rig.events import Frame
from rig.run.manifest import Manifest

ENTERED_M = 0.1  # a run that starts at a joint starts in the ring that it enters
_AHEAD_M = 25.0  # during a run, how far past the latest frame the rings are numbered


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


def provisional_track(manifest: Manifest, seen: Sequence[tuple[Frame, Landmarks]]) -> Track:
    """The rings, by the wheel alone. It is quick enough to be made again and again during a run."""
    survey = Survey(manifest)
    places_m = {frame.trigger.number: survey.metres(frame.trigger) for frame, _ in seen} or {0: manifest.start.metres}
    joints = sight(seen, survey)
    seen_m = joints.ahead_m * manifest.sign + [places_m[number] for number in joints.triggers.tolist()]
    behind_m, ahead_m = (_AHEAD_M / 10, _AHEAD_M)[:: manifest.sign]
    span_m = min(places_m.values()) - behind_m, max(places_m.values()) + ahead_m
    lining = Lining(seen_m, manifest.config.tunnel.ring_m, span_m)
    return Track(
        joints_m=lining.joints_m, rings=Numbering(lining, Corrections(manifest), manifest.start.metres).numbers
    )
