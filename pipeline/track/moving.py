"""Moves rows that were merged by the wheel alone to their fitted positions.

Most only slide along the track. Where the fit moves a frame against its neighbour, as at a slip, the frames there
are merged again.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.register.records import Defect
from pipeline.track.survey import Survey
from rig.events import Frame, Trigger

_TORN_M = 0.005  # half of the distance within which two sightings are of one crack
_LINKED_M = 0.3  # the longest gap that a crack is joined across
_SURELY_M, _CONTEXT_M = 0.03, 1.0

Merge = Callable[[Sequence[int], Survey], list[Defect]]


def moved(merged: list[Defect], wheel: Survey, fitted: Survey, merge: Merge) -> list[Defect]:
    """`merge` gives the rows that the frames of those triggers make, under that survey."""
    was_m = np.array([wheel.metres(Trigger(number, count, 0)) for number, count in enumerate(fitted.track.counts)])
    now_m = fitted.places_m
    torn = _torn(was_m, now_m - was_m) | _torn(now_m, now_m - was_m)
    again: list[Defect] = []
    if torn.any():
        reach_m, extents_m = _reach_m(fitted), _extents_m(merged)
        touched = _touches(extents_m, was_m[torn], reach_m + 2 * _SURELY_M)
        needed_m = np.concatenate([extents_m[touched], np.add.outer(was_m[torn], (-reach_m, reach_m))])
        numbers = np.flatnonzero(_within(was_m, needed_m, reach_m + _CONTEXT_M))
        again = merge(numbers.tolist(), fitted)
        again = _those(again, _touches(_extents_m(again), now_m[torn], reach_m + _SURELY_M))
        names = {defect.row.id for defect in again}
        merged = [
            each for each in _those(merged, ~_touches(extents_m, was_m[torn], reach_m)) if each.row.id not in names
        ]
    if (now_m != was_m).any():
        order = was_m.argsort(kind="stable")
        merged = _slid(merged, lambda at_m: at_m + np.interp(at_m, was_m[order], (now_m - was_m)[order]))
    return [replace(defect, row=fitted.labelled(defect.row)) for defect in merged + again]


def _slid(defects: list[Defect], slide: Callable[[Points], Points]) -> list[Defect]:
    points = [point for defect in defects for line in defect.lines for point in line]
    along_m = slide(np.array([point[0] for point in points])).round(5).tolist()
    slid = zip(along_m, (point[1] for point in points), strict=True)
    return [
        Defect(
            replace(defect.row, chainage_start_m=start_m, chainage_end_m=end_m),
            [list(islice(slid, len(line))) for line in defect.lines],
        )
        for defect, (start_m, end_m) in zip(defects, slide(_extents_m(defects)).round(3).tolist(), strict=True)
    ]


def _torn(places_m: Points, moves_m: Points) -> NDArray[np.bool_]:
    """The triggers that move by more or less than one that lies next to them."""
    order, torn = places_m.argsort(kind="stable"), np.zeros(len(places_m), bool)
    tears = np.abs(np.diff(moves_m[order])) > _TORN_M
    torn[order[:-1][tears]] = torn[order[1:][tears]] = True
    return torn


def _reach_m(survey: Survey) -> float:
    """How far from a trigger its frames can have a say in a row."""
    reaches_m = []
    for index, camera in enumerate(survey.manifest.config.cameras):
        border = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)]) * (camera.width, camera.height)
        view = survey.view(Frame(index, Trigger(0, 0, 0), camera.width, camera.height))
        reaches_m.append(float(np.abs(view.to_lining(border)[:, 0]).max()))
    # An imported frame lies wherever its listing says, which is up to a frame from its trigger.
    return max(reaches_m) * (3 if survey.manifest.origin == "imported" else 1) + _LINKED_M


def _extents_m(defects: list[Defect]) -> Points:
    return np.array([(each.row.chainage_start_m, each.row.chainage_end_m) for each in defects]).reshape(-1, 2)


def _touches(extents_m: Points, places_m: Points, reach_m: float) -> NDArray[np.bool_]:
    first, last = np.searchsorted(np.sort(places_m), np.add(extents_m, (-reach_m, reach_m))).T
    return np.asarray(last > first)


def _within(places_m: Points, extents_m: Points, reach_m: float) -> NDArray[np.bool_]:
    starts_m, ends_m = np.sort(extents_m, axis=0).T
    return np.searchsorted(starts_m - reach_m, places_m) > np.searchsorted(ends_m + reach_m, places_m)


def _those(defects: Iterable[Defect], chosen: NDArray[np.bool_]) -> list[Defect]:
    return [defect for defect, is_chosen in zip(defects, chosen.tolist(), strict=True) if is_chosen]
