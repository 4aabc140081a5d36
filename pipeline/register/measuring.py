"""A defect's row, from its lines on the lining."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.spatial import KDTree

from calibration.tunnel import Points
from pipeline.register.locating import as_line
from pipeline.register.records import Defect, Kind, Line, Orientation, Row
from rig.run.manifest import Manifest

_STRAIGHT_M = 2e-5


def steps_m(line: Points) -> Points:
    steps: Points = np.hypot(*np.diff(line, axis=0).T)
    return steps


def length_m(lines: Sequence[Points]) -> float:
    return float(sum(steps_m(line).sum() for line in lines))


def spans(chosen: NDArray[np.bool_]) -> list[slice]:
    """Each run of chosen points that is long enough to be a line."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return [slice(start, stop) for start, stop in edges if stop - start > 1]


def unseen(lines: list[Points], seen: list[Points], reach_m: float) -> list[Points]:
    """The stretches of `lines` that don't run alongside `seen`, so that no overlap counts twice."""
    points = np.concatenate(lines)
    low, high = points.min(axis=0) - reach_m, points.max(axis=0) + reach_m
    seen = [line for line in seen if (line.max(axis=0) >= low).all() and (line.min(axis=0) <= high).all()]
    if not seen:
        return lines
    known = np.concatenate(seen)
    # A point is beyond a line, and not beside it, if what lies nearest is that line's end.
    beside = np.concatenate([[False, *[True] * (len(line) - 2), False] for line in seen] + [[False]])
    nearest = KDTree(known).query(points, distance_upper_bound=reach_m)[1]
    bounds = np.cumsum([len(line) for line in lines])[:-1]
    stretches = []
    for line, found in zip(lines, np.split(nearest, bounds), strict=True):
        # A stretch that never gets clear of the other lines is only a wobble where two of them meet.
        stretches += [line[span] for span in spans(~beside[found]) if (found[span] == len(known)).any()]
    return stretches


def measure(name: str, kind: Kind, lines: list[Points], confidence: float | None, manifest: Manifest) -> Defect:
    middles = np.concatenate([(line[1:] + line[:-1]) / 2 for line in lines])
    steps = np.concatenate([steps_m(line) for line in lines])
    centre = np.average(middles, axis=0, weights=steps)
    points = np.concatenate(lines)
    low, high = points.min(axis=0).round(3).tolist(), points.max(axis=0).round(3).tolist()
    row = Row(
        id=name,
        kind=kind,
        chainage_start=manifest.start.notation.write(low[0]),
        chainage_end=manifest.start.notation.write(high[0]),
        chainage_start_m=low[0],
        chainage_end_m=high[0],
        # Nothing says where the crown is in flat images.
        clock=None if manifest.mm_per_px else manifest.config.tunnel.clock(float(centre[1])),
        length_mm=round(float(steps.sum()) * 1000),
        orientation=_orientation(
            points - centre if len(middles) == 1 else (middles - centre) * np.sqrt(steps)[:, None]
        ),
        confidence=confidence,
        round_start_m=low[1],
        round_end_m=high[1],
    )
    return Defect(row, [_corners(line) for line in lines])


def measure_area(name: str, kind: Kind, points: Points, confidence: float | None, manifest: Manifest) -> Defect:
    """As the box round those points. Its length is the longer side, unless it is a crack that wasn't traced."""
    (start, left), (end, right) = points.min(axis=0), points.max(axis=0)
    outline = np.array([(start, left), (end, left), (end, right), (start, right), (start, left)])
    row = measure(name, kind, [outline], confidence, manifest).row
    length_mm = None if kind == "crack" else round(max(end - start, right - left) * 1000)
    orientation = _orientation(np.array([[end - start, right - left]]))
    return Defect(replace(row, length_mm=length_mm, orientation=orientation), [as_line(outline)])


def _orientation(offsets: Points) -> Orientation:
    """By the angle between the tunnel's axis and the direction in which the defect is longest."""
    (along, both), (_, round_m) = offsets.T @ offsets
    angle_deg = abs(math.degrees(math.atan2(2 * both, along - round_m) / 2))
    return "longitudinal" if angle_deg <= 30 else "oblique" if angle_deg <= 60 else "circumferential"


def _corners(line: Points) -> Line:
    """Without the points that lie on a straight stretch."""
    local = (line[:-1] - line[0]).astype(np.float32)
    corners = cv2.approxPolyDP(local, _STRAIGHT_M, closed=False)[:, 0] + line[0]
    return as_line(np.vstack([corners, line[-1]]))
