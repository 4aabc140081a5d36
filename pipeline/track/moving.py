"""Moves rows that were merged by the wheel alone to their fitted positions.

Most only slide along the track. Where the fit moves a frame against its neighbour, as at a slip, the frames there
are merged again.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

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
_POINTS_AT_ONCE = 2_000

Merge = Callable[[Iterable[int], Survey], Iterable[Defect]]


def moved(merged: Callable[[], Iterable[Defect]], wheel: Survey, fitted: Survey, merge: Merge) -> Iterator[Defect]:
    """`merge` gives the rows that the frames of those triggers make, under that survey.

    Those come last, and replace any with the same ID. They are merged before this returns, and the rest read later.
    """
    was_m, now_m = wheel.metres_of(fitted.track.counts), fitted.places_m
    torn = _torn(was_m, now_m - was_m) | _torn(now_m, now_m - was_m)
    kept, again = _batches(merged()), _batches([])
    if torn.any():
        reach_m, torn_was_m, torn_now_m = _reach_m(fitted), np.sort(was_m[torn]), np.sort(now_m[torn])
        needed_m = [np.add.outer(torn_was_m, (-reach_m, reach_m))]
        for extents_m in map(_extents_m, _batches(merged())):
            needed_m.append(extents_m[_touches(extents_m, torn_was_m, reach_m + 2 * _SURELY_M)])
        numbers = np.flatnonzero(_within(was_m, np.concatenate(needed_m), reach_m + _CONTEXT_M))
        remade = _batches(merge(map(int, numbers), fitted))
        again = (_those(some, _touches(_extents_m(some), torn_now_m, reach_m + _SURELY_M)) for some in remade)
        kept = (_those(some, ~_touches(_extents_m(some), torn_was_m, reach_m)) for some in kept)
    if (now_m != was_m).any():
        order = was_m.argsort(kind="stable")
        from_m, by_m = was_m[order], (now_m - was_m)[order]
        kept = (_slid(some, lambda at_m: at_m + np.interp(at_m, from_m, by_m)) for some in kept)
    return (replace(defect, row=fitted.labelled(defect.row)) for some in chain(kept, again) for defect in some)


def _batches(defects: Iterable[Defect]) -> Iterator[list[Defect]]:
    batch, points = [], 0
    for defect in defects:
        batch.append(defect)
        if (points := points + 1 + sum(map(len, defect.lines))) >= _POINTS_AT_ONCE:
            yield batch
            batch, points = [], 0
    yield batch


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
    """`places_m` are in order."""
    first, last = np.searchsorted(places_m, np.add(extents_m, (-reach_m, reach_m))).T
    return np.asarray(last > first)


def _within(places_m: Points, extents_m: Points, reach_m: float) -> NDArray[np.bool_]:
    starts_m, ends_m = np.sort(extents_m, axis=0).T
    return np.searchsorted(starts_m - reach_m, places_m) > np.searchsorted(ends_m + reach_m, places_m)


def _those(defects: Iterable[Defect], chosen: NDArray[np.bool_]) -> list[Defect]:
    return [defect for defect, is_chosen in zip(defects, chosen.tolist(), strict=True) if is_chosen]
