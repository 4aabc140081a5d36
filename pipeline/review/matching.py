"""Finds the rows that a decision is about, after the register has been moved or made again."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from calibration.tunnel import Points
from pipeline.register.patch import resample
from pipeline.register.records import Defect, Line
from pipeline.review.records import Decision, is_traced
from pipeline.track.survey import Survey
from rig.events import Frame

MOST = 2 / 3

_REACH_M = 0.015  # two tracings of one crack lie this close, even from different frames
_REACH_PX = 4
_BOX_SHARE = 0.4


def reach_m(survey: Survey, frame: Frame) -> float:
    return max(_REACH_M, _REACH_PX * survey.view(frame).m_per_px)


def dotted(lines: Iterable[Line | Points], reach: float) -> Points:
    return np.concatenate([resample(line, reach / 3) for line in lines])


def turned(points: Points, towards_m: float, survey: Survey) -> Points:
    """Moved by whole turns to be nearest that `round`: a ring has no edge at the invert."""
    if survey.manifest.mm_per_px:
        return points
    turn_m = survey.manifest.config.tunnel.circumference_m
    return np.add(points, (0, round((towards_m - points[:, 1].mean()) / turn_m) * turn_m))


def share_near(points: Points, others: Points, reach: float) -> float:
    return float(np.isfinite(KDTree(others).query(points, distance_upper_bound=reach)[0]).mean())


def spans_m(decisions: Iterable[Decision], survey: Survey) -> tuple[list[float], list[float]]:
    """The starts and the ends of the stretches in which their rows must lie, each in order."""
    starts_m, ends_m = [], []
    for decision in decisions:
        if lines := decision.placed(survey):
            along_m, reach = np.concatenate(lines)[:, 0], reach_m(survey, decision.sightings[0].frame)
            starts_m.append(float(along_m.min()) - reach)
            ends_m.append(float(along_m.max()) + reach)
    return sorted(starts_m), sorted(ends_m)


class Matcher:
    def __init__(self, defects: Sequence[Defect], survey: Survey) -> None:
        self._defects = defects
        self._survey = survey
        self._starts_m = np.array([defect.row.chainage_start_m for defect in defects])
        self._ends_m = np.array([defect.row.chainage_end_m for defect in defects])

    def rows(self, decision: Decision) -> list[int]:
        """Indices into the defects. A crack that is now in two rows gives both."""
        survey = self._survey
        if not (lines := decision.placed(survey)):
            return []
        reach = reach_m(survey, decision.sightings[0].frame)
        points = dotted((turned(line, lines[0][0, 1], survey) for line in lines), reach)
        near = (self._starts_m <= points[:, 0].max() + reach) & (self._ends_m >= points[:, 0].min() - reach)
        return [at for at in np.flatnonzero(near).tolist() if self._fits(decision, points, self._defects[at], reach)]

    def _fits(self, decision: Decision, points: Points, defect: Defect, reach: float) -> bool:
        row = defect.row
        points = turned(points, (row.round_start_m + row.round_end_m) / 2, self._survey)
        lows = np.array([points.min(axis=0), (row.chainage_start_m, row.round_start_m)]) - reach
        highs = np.array([points.max(axis=0), (row.chainage_end_m, row.round_end_m)]) + reach
        if ((shared := highs.min(axis=0) - lows.max(axis=0)) <= 0).any():
            return False
        if not (is_traced(decision.row) and is_traced(row)):
            alike = row.kind in (decision.row.kind, decision.judgement.kind)
            return alike and bool(shared.prod() >= _BOX_SHARE * (highs - lows).prod(axis=1).max())
        found = dotted(defect.lines, reach)
        if share_near(found, points, reach) >= MOST:
            return True
        # A crack that holds a confirmed one is real. One that only passes through a rejected blemish may be too.
        return decision.judgement.review != "rejected" and share_near(points, found, reach) >= MOST
