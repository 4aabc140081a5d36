"""A run's track, from its triggers, markers and landmarks and the corrections. Their order doesn't matter."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise, product
from typing import Protocol

import numpy as np

from calibration.tunnel import Points
from pipeline.track import findings
from pipeline.track.adjustment import Adjusted, Adjustment, Anchor, Doubt
from pipeline.track.joints import SAME_JOINT_M, sight
from pipeline.track.landmarks import Landmarks, Signature
from pipeline.track.markers import Markers, Passing, Surveyed
from pipeline.track.motion import CameraMotion
from pipeline.track.numbering import Numbering, tells_rings_apart
from pipeline.track.records import Corrections, MarkerFit, Track, TrackReport
from pipeline.track.rings import Lining
from pipeline.track.slips import Progress, Slip
from pipeline.track.survey import Survey
from rig.events import Frame, Marker
from rig.run.ledger import Triggers

_NINE_IN_TEN = 1.645
_START = Passing(0, 0.0, 0.01, rolled=False)
_IN_FRAME_M = 0.004  # the standard error of a point's place within its frame
_MEASURED_SLIP = 0.02  # the same, as a share, of a slip that was measured
_PITCH_ERROR = 0.0003
_JOINT_M = 0.008
_MOST_JOINTS = 500  # of a ring list; the fit's cost is cubic
_JUMP_M = 0.3
_MISTYPED_START_M = 5000.0  # so that a leg can be corrected by kilometres; more would cost the fit its precision
_SPAN_M = 2.0  # rings are numbered this far past the ends of the run


class Seen(Protocol):
    """Each frame's landmarks, by trigger and camera."""

    def get(self, key: tuple[int, int], /) -> tuple[Frame, Landmarks] | None: ...

    def values(self) -> Iterable[tuple[Frame, Landmarks]]: ...


class Fit:
    """There is at least one trigger."""

    def __init__(
        self,
        corrections: Corrections,
        triggers: Triggers,
        typed: Sequence[Marker],
        seen: Seen,
    ) -> None:
        self._manifest = manifest = corrections.manifest
        self._triggers, config = triggers, manifest.config
        self._wheel_m: Points = triggers.column("count").astype(float) * config.wheel.m_per_count
        self._cameras = _motions(seen, Survey(manifest), np.diff(self._wheel_m, prepend=self._wheel_m[:1]))
        self._markers = Markers(manifest, triggers, typed, corrections.markers)
        for camera, first in product(self._cameras, self._markers.restarts):
            # The crew says that these frames can't overlap. If they match, the lining repeats itself.
            if abs(self._wheel_m[first] - self._wheel_m[first - 1]) > camera.reach_m:
                camera.steps_m[first] = np.nan
        self._joints = sight(
            (each for each in seen.values() if each[0].trigger.number < len(triggers)), Survey(manifest)
        )
        times_s = (triggers.column("time_ns") - triggers[0].time_ns) / 1e9
        witnesses = sight([], Survey(manifest)) if manifest.origin == "imported" else self._joints
        self._progress = Progress(self._wheel_m, times_s, self._cameras, witnesses, config.tunnel.ring_m)
        self._ahead_m = self._progress.ahead_m
        self._breaks = [slip for slip in self._progress.slips if slip.gap]
        self._pitch_m = self._lining(self._ahead_m).mean_pitch_m()
        self.surveyed = [Surveyed("start", manifest.start.metres, _START), *self._markers.surveyed]
        self.adjusted = self._adjust(self._breaks)
        if manifest.origin != "imported":
            self._find_jumps()
        self._number(corrections)
        if joints := self._surveyed_joints():
            self.surveyed += joints
            self.adjusted = self._adjust(self._breaks)
            self._number(corrections)

    def anchor(self, surveyed: Surveyed) -> Anchor:
        trigger, true_m = surveyed.passing.trigger, self._manifest.sign * (surveyed.chainage_m - self._start_m)
        step_m = self._wheel_m[min(trigger + 1, len(self._wheel_m) - 1)] - self._wheel_m[trigger]
        # A point that a frame shows is at its true distance from the vehicle, whatever the wheel did next.
        rolled = surveyed.passing.rolled and step_m > 0
        place = trigger + (min(max(surveyed.passing.beyond_m / step_m, 0), 1) if rolled else 0)
        slipped_m = (self._ahead_m - self._wheel_m)[trigger : trigger + 2]
        within_m = float(slipped_m[-1] - slipped_m[0])
        measured_m = float(self._ahead_m[trigger] + surveyed.passing.beyond_m + (place - trigger) * within_m)
        # Nothing says whether the wheel slipped before the marker or after it.
        error_m = math.hypot(surveyed.passing.error_m, within_m / 2 * surveyed.passing.rolled)
        return Anchor(place, measured_m, true_m, error_m)

    def track(self) -> Track:
        adjusted, manifest = self.adjusted, self._manifest
        errors_m = _NINE_IN_TEN * np.hypot(adjusted.errors_m, _IN_FRAME_M)
        for slip, missing_m in zip(self._breaks, adjusted.missing_m, strict=True):
            # The markers say how much went missing, but not on which of the steps.
            errors_m[slip.first : slip.last] += abs(missing_m)
        # Nothing says how good a listing's chainages are, unless markers check them.
        unknown = manifest.origin == "imported" and not adjusted.used[1:].any()
        return Track(
            self._triggers.column("count").tolist(),
            (manifest.sign * (self._ahead_m + adjusted.added_m - self._wheel_m)).round(5).tolist(),
            [] if unknown else errors_m.round(4).tolist(),
            np.round(self._numbering.lining.joints_m, 4).tolist(),
            self._numbering.numbers,
        )

    def report(self, survey: Survey) -> TrackReport:
        adjusted, manifest, fits = self.adjusted, self._manifest, self._marker_fits(survey)
        outcomes = zip(adjusted.missing_m.tolist(), adjusted.settled.tolist(), strict=True)
        at_breaks = {slip.first: outcome for slip, outcome in zip(self._breaks, outcomes, strict=True)}
        jumps = [slip for slip in self._breaks if slip.witness == "markers"]
        # Where the markers have put distance on, it is no longer true that the wheel is kept.
        seen = [s for s in self._progress.slips if s.added_m or s.gap or not any(s.meets(jump) for jump in jumps)]
        every = sorted((slip for slip in seen + jumps if not self._spans_restart(slip)), key=lambda slip: slip.first)
        slips = (findings.of_slip(slip, at_breaks[slip.first] if slip.gap else (0, True), survey) for slip in every)
        scaled = self._lengths() > 0 or self._ruler() is not None
        said = [*(findings.of_break(first, survey) for first in self._markers.restarts), *filter(None, slips)]
        said += [*self._markers.findings, *findings.of_markers(fits), *self._numbering.findings]
        wheel_mm = None
        if manifest.origin != "imported":
            wheel_mm = round(manifest.config.wheel.diameter_mm * (1 + float(adjusted.scale)), 3) if scaled else None
            if self._lengths() == 1 and self._ruler() is None:
                said += findings.of_lone_marker(float(adjusted.scale), manifest.config.wheel.error_percent / 100)
            said += findings.of_images(float(np.median([camera.scale for camera in self._cameras] or [1])))
            said += findings.of_ring_pitch(self._pitch_m, manifest.rings.pitch_m, manifest.config.tunnel.ring_m, scaled)
        return TrackReport(
            steps=len(self._triggers) - 1,
            steps_checked=int(self._progress.checked.sum()),
            joints_seen=len(self._numbering.lining.seen_m),
            worst_error_m=round(max(survey.track.errors_m), 3) if survey.track.errors_m else None,
            fitted_wheel_mm=wheel_mm,
            markers=fits if fits[1:] else [],
            findings=said,
        )

    def in_doubt(self) -> list[tuple[int, int]]:
        """The first and last steps of each stretch whose length the wheel and the images don't give."""
        doubtful = [(slip.first, slip.last) for slip in self._breaks if slip.gap and not slip.gap.timed]
        return doubtful + [(first, first) for first in self._markers.restarts]

    @property
    def _start_m(self) -> float:
        return self._manifest.start.metres

    def _spans_restart(self, slip: Slip) -> bool:
        """Then it is no slip: the wheel didn't measure that step."""
        return any(slip.first <= first <= slip.last for first in self._markers.restarts)

    def _find_jumps(self) -> None:
        """Markers that agree with each other, and not with those before, show a slip that nothing else saw."""
        anchors = sorted(enumerate(map(self.anchor, self.surveyed)), key=lambda each: each[1].trigger)
        for (one, start), (other, end) in pairwise(anchors):
            missing_m = end.true_m - start.true_m - (end.measured_m - start.measured_m)
            if missing_m < _JUMP_M or self.adjusted.used[[one, other]].all():
                continue
            # The vehicle may have halted at the markers, so the time of their own steps says nothing.
            if slip := self._progress.room_for(missing_m, slice(int(start.trigger) + 2, int(end.trigger) + 1)):
                adjusted = self._adjust([*self._breaks, slip])
                if adjusted.used.sum() >= self.adjusted.used.sum() + 2 and slip.first not in (
                    s.first for s in self._breaks
                ):
                    self.adjusted, self._breaks = adjusted, [*self._breaks, slip]

    def _number(self, corrections: Corrections) -> None:
        ahead_m = self._ahead_m + self.adjusted.added_m
        places_m = self._start_m + self._manifest.sign * ahead_m
        typed = [(ring, places_m[at.trigger] + self._manifest.sign * at.beyond_m) for ring, at in self._markers.rings]
        lining, errors_m = self._lining(ahead_m), self.adjusted.errors_m
        for first in self._unchecked_restarts():
            if not tells_rings_apart(math.hypot(*errors_m[first - 1 : first + 1]), self._manifest.config.tunnel.ring_m):
                lining.cut(float(places_m[first]))
        order = places_m.argsort(kind="stable")
        error_m = partial(np.interp, xp=places_m[order], fp=errors_m[order])
        self._numbering = Numbering(lining, corrections, float(places_m[0]), typed, error_m)

    def _unchecked_restarts(self) -> list[int]:
        """Those whose frames don't overlap the last leg's."""
        return [first for first in self._markers.restarts if not self._progress.checked[first]]

    def _lengths(self) -> int:
        """How many lengths between markers the wheel has measured. It measured none across a break."""
        used = [
            each.passing.trigger for each, is_used in zip(self.surveyed, self.adjusted.used, strict=True) if is_used
        ]
        return len(used) - len({bisect_right(self._unchecked_restarts(), trigger) for trigger in used})

    def _adjust(self, breaks: list[Slip]) -> Adjusted:
        wheel, slack = self._manifest.config.wheel, np.zeros(len(self._triggers))
        # The controller says when a count is an estimate, as after it has restarted.
        estimated = np.diff((self._triggers.column("count_slack") * wheel.m_per_count) ** 2 / 3, prepend=0)
        slack += estimated.clip(0) * ~self._progress.checked
        slack[self._unchecked_restarts()] += _MISTYPED_START_M**2
        for slip in (each for each in self._progress.slips if each.added_m or not self._spans_restart(each)):
            error_m = math.hypot(_MEASURED_SLIP * slip.seen_m, _JOINT_M) if slip.added_m else slip.seen_m
            slack[slip.first : slip.last + 1] += error_m**2 / (slip.last - slip.first + 1)
        doubts = [Doubt(s.first, s.gap.shares, s.gap.doubt_m, s.gap.ring_m) for s in breaks if s.gap]
        adjustment = Adjustment(self._ahead_m, slack.cumsum(), list(map(self.anchor, self.surveyed)), doubts)
        ruler = self._ruler()
        return (
            adjustment.solve(0, wheel.error_percent / 100) if ruler is None else adjustment.solve(ruler, _PITCH_ERROR)
        )

    def _ruler(self) -> float | None:
        """How much longer the run is than the wheel says, by a ring pitch that was given."""
        given_m, measured_m = self._manifest.rings.pitch_m, self._pitch_m
        return given_m / measured_m - 1 if given_m and measured_m and findings.is_ruler(measured_m, given_m) else None

    def _seen_m(self, ahead_m: Points) -> Points:
        return self._start_m + self._manifest.sign * (ahead_m[self._joints.triggers] + self._joints.ahead_m)

    def _lining(self, ahead_m: Points) -> Lining:
        ends_m = sorted(self._start_m + self._manifest.sign * np.array([ahead_m.min(), ahead_m.max()]))
        span_m = ends_m[0] - _SPAN_M, ends_m[1] + _SPAN_M
        return Lining(self._seen_m(ahead_m), self._manifest.config.tunnel.ring_m, span_m)

    def _surveyed_joints(self) -> list[Surveyed]:
        seen_m, found = self._seen_m(self._ahead_m + self.adjusted.added_m), []
        for number, chainage_m, joint_m in self._numbering.listed_joints():
            if abs(seen_m[at := np.abs(seen_m - joint_m).argmin()] - joint_m) < SAME_JOINT_M:
                passing = Passing(int(self._joints.triggers[at]), float(self._joints.ahead_m[at]), _JOINT_M, False)
                found.append(Surveyed(f"ring {number}", chainage_m, passing))
        return found[:: len(found) // _MOST_JOINTS + 1]

    def _marker_fits(self, survey: Survey) -> list[MarkerFit]:
        adjusted, sign, fits = self.adjusted, self._manifest.sign, []
        for index, each in enumerate(self.surveyed):
            by_wheel_m = self._wheel_m[each.passing.trigger] + each.passing.beyond_m - self.anchor(each).true_m
            misses = (by_wheel_m, adjusted.by_others_m[index], adjusted.residuals_m[index])
            wheel_m, others_m, residual_m = (round(sign * float(miss_m), 3) + 0.0 for miss_m in misses)
            named = each.name, survey.write(each.chainage_m), round(each.chainage_m, 3)
            by_others_m = None if math.isnan(others_m) else others_m
            fits.append(MarkerFit(*named, wheel_m, by_others_m, residual_m, bool(adjusted.used[index])))
        return fits


def _motions(seen: Seen, survey: Survey, steps_m: Points) -> list[CameraMotion]:
    """A camera's frames count only if they are of the size of its first."""
    firsts, motions = dict[int, Frame](), dict[int, CameraMotion]()

    def signature_of(found: tuple[Frame, Landmarks] | None) -> Signature | None:
        if found is None or (frame := found[0]).trigger.number >= len(steps_m):
            return None
        first = firsts.setdefault(frame.camera, frame)
        return found[1].signature if (frame.width, frame.height) == (first.width, first.height) else None

    def looked_up(camera: int, number: int) -> Signature | None:
        return signature_of(seen.get((number, camera)))

    for frame, landmarks in seen.values():
        if signature := signature_of((frame, landmarks)):
            if (camera := frame.camera) not in motions:
                motions[camera] = CameraMotion(signature, survey.view(frame), steps_m, partial(looked_up, camera))
            motions[camera].see(frame.trigger.number, signature)
    for motion in motions.values():
        motion.conclude()
    return [motions[camera] for camera in sorted(motions)]
