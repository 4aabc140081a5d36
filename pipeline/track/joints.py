"""The ring joints that the cameras agree on, and how regularly they come."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.track.landmarks import Landmarks, Pixel
from pipeline.track.survey import Survey
from rig.events import Frame

SAME_JOINT_M = 0.15

_FRAMES_AT_ONCE = 1024
_STRAY = 0.1  # of a ring
_TYPICAL_SPREAD_M, _LEAST_SPREAD_M = 0.015, 0.002
_FITS, _MOST_FIT = 0.26, 0.75  # the share of a ring by which a gap may miss, and the share of gaps that must fit


class Sightings(msgspec.Struct, frozen=True):
    """In the order in which they were passed: the trigger, and how far ahead of the vehicle the joint was."""

    triggers: NDArray[np.int32]
    ahead_m: Points

    def gaps_m(self, places_m: Points) -> Points:
        """From each to the next, with the vehicle at those places."""
        return np.diff(places_m[self.triggers] + self.ahead_m)

    def in_step(self, places_m: Points, rhythm: Rhythm) -> Sightings:
        """Without any that is out of step with two neighbours that are in step, as a cable over the crown is."""
        gaps_m, slack_m = self.gaps_m(places_m), max(rhythm.slack_m, _STRAY * rhythm.pitch_m)
        out, across = (np.abs(rhythm.misses_m(each)) > slack_m for each in (gaps_m, gaps_m[:-1] + gaps_m[1:]))
        kept = np.ones(len(self.triggers), bool)
        kept[1:-1] = ~(out[:-1] & out[1:] & ~across)
        return Sightings(self.triggers[kept], self.ahead_m[kept])


class Rhythm(msgspec.Struct, frozen=True):
    """The usual width of a ring, and the standard deviation of the gap from one joint to the next."""

    pitch_m: float
    spread_m: float

    @property
    def slack_m(self) -> float:
        """A gap that misses whole rings by more than this is out of step."""
        return 3 * self.spread_m + 0.02

    def misses_m(self, gaps_m: Points) -> Points:
        misses: Points = gaps_m - np.rint(gaps_m / self.pitch_m) * self.pitch_m
        return misses


def sight(seen: Iterable[tuple[Frame, Landmarks]], survey: Survey) -> Sightings:
    """A bracket or a crack can look like a joint to one camera, so two must agree where there are two."""
    triggers, cameras, ahead_m, looking = _each_view(seen, survey)
    if not len(triggers):
        return Sightings(triggers, ahead_m)
    first = (np.diff(triggers, prepend=-1) != 0) | (np.diff(ahead_m, prepend=0) > SAME_JOINT_M)
    joints = first.cumsum() - 1
    votes = np.bincount(joints)
    # A mounting that isn't calibrated shifts all that one camera sees. Which cameras saw a joint mustn't move it.
    for _ in range(3):
        misses_m = ahead_m - (np.bincount(joints, ahead_m) / votes)[joints]
        for camera in np.unique(cameras[votes[joints] > 1]):
            ahead_m[cameras == camera] -= np.median(misses_m[(cameras == camera) & (votes[joints] > 1)])
    agreed = votes >= np.minimum(looking[triggers[first]], 2)
    return Sightings(triggers[first][agreed], (np.bincount(joints, ahead_m) / votes)[agreed])


def rhythm(gaps_m: Points, nominal_m: float) -> Rhythm | None:
    """None if the joints don't come like those of rings. `nominal_m` may be wrong, and some joints unseen."""
    gaps_m = np.abs(gaps_m)[np.abs(gaps_m) > SAME_JOINT_M]
    for guess_m in (nominal_m, *([float(np.median(gaps_m))] if len(gaps_m) >= 5 else [])):
        rings = np.maximum(np.rint(gaps_m / guess_m), 1)
        fit = np.abs(gaps_m / guess_m - rings) <= _FITS
        if len(gaps_m) and fit.mean() >= _MOST_FIT:
            pitch_m = float(np.median(gaps_m[fit] / rings[fit]))
            spread_m = float(np.percentile(np.abs(gaps_m - rings * pitch_m)[fit], 90)) / 1.645
            return Rhythm(pitch_m, max(spread_m, _LEAST_SPREAD_M if fit.sum() >= 5 else _TYPICAL_SPREAD_M))
    return None


def _each_view(
    seen: Iterable[tuple[Frame, Landmarks]], survey: Survey
) -> tuple[NDArray[np.int32], NDArray[np.int32], Points, NDArray[np.intp]]:
    """The trigger, camera and distance ahead of every joint in every frame, by trigger and distance.

    Then how many cameras were looking at each trigger.
    """
    triggers, cameras, ahead_m, looking, rest = array("i"), array("i"), array("d"), array("i"), iter(seen)
    while some := [(frame, landmarks.joints_px) for frame, landmarks in islice(rest, _FRAMES_AT_ONCE)]:
        by_view = defaultdict[tuple[int, int], list[tuple[Frame, Pixel]]](list)
        for frame, pixels in some:
            by_view[frame.camera, frame.height] += [(frame, pixel) for pixel in pixels]
            looking.append(frame.trigger.number)
        for joints in filter(None, by_view.values()):
            along_m = survey.view(joints[0][0]).to_lining(np.array([pixel for _, pixel in joints]))[:, 0]
            triggers.extend(frame.trigger.number for frame, _ in joints)
            cameras.extend(frame.camera for frame, _ in joints)
            ahead_m.extend(along_m + [frame.shift_m[0] for frame, _ in joints])
    order = np.lexsort((cameras, ahead_m, triggers))
    return np.asarray(triggers)[order], np.asarray(cameras)[order], np.asarray(ahead_m)[order], np.bincount(looking)
