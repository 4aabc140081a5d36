"""A defect's row, from its lines on the lining."""

import cmath
import math
from collections.abc import Sequence
from itertools import pairwise

import cv2
import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.gauging.polylines import as_spots
from pipeline.register.locating import as_line
from pipeline.register.records import Defect, Kind, Line, Orientation, Row
from rig.run.manifest import Manifest

_STRAIGHT_M = 2e-5


class Shape(msgspec.Struct, frozen=True, gc=False):
    """As much of some lines as a row needs. Points are along + i round, and `low` and `high` bound them.

    `moment` is the integral along the lines of the squared offset from `centre`. Half of its angle is their direction.
    """

    length_m: float
    centre: complex
    moment: complex
    low: complex
    high: complex

    @staticmethod
    def between(start: complex, end: complex) -> Shape:
        step = end - start
        low = complex(min(start.real, end.real), min(start.imag, end.imag))
        return Shape(abs(step), start + step / 2, abs(step) * step * step / 12, low, start + end - low)

    def moved(self, by: complex) -> Shape:
        return Shape(self.length_m, self.centre + by, self.moment, self.low + by, self.high + by)


def joined(shapes: Sequence[Shape]) -> Shape:
    if len(shapes) == 1:
        return shapes[0]
    length_m = sum(each.length_m for each in shapes)
    centre = sum(each.centre * each.length_m for each in shapes) / length_m if length_m else shapes[0].centre
    return Shape(
        length_m,
        centre,
        sum(each.moment + each.length_m * (each.centre - centre) ** 2 for each in shapes),
        complex(min(each.low.real for each in shapes), min(each.low.imag for each in shapes)),
        complex(max(each.high.real for each in shapes), max(each.high.imag for each in shapes)),
    )


def spans(chosen: NDArray[np.bool_]) -> list[slice]:
    """Each run of chosen points that is long enough to be a line."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return [slice(start, stop) for start, stop in edges if stop - start > 1]


def row_for(name: str, kind: Kind, shape: Shape, confidence: float | None, manifest: Manifest) -> Row:
    start_m, end_m = round(shape.low.real, 3), round(shape.high.real, 3)
    return Row(
        id=name,
        kind=kind,
        chainage_start=manifest.start.notation.write(start_m),
        chainage_end=manifest.start.notation.write(end_m),
        chainage_start_m=start_m,
        chainage_end_m=end_m,
        # Nothing says where the crown is in flat images.
        clock=None if manifest.mm_per_px else manifest.config.tunnel.clock(shape.centre.imag),
        length_mm=round(shape.length_m * 1000),
        orientation=_orientation(shape.moment),
        confidence=confidence,
        round_start_m=round(shape.low.imag, 3),
        round_end_m=round(shape.high.imag, 3),
    )


def measure(name: str, kind: Kind, lines: list[Points], confidence: float | None, manifest: Manifest) -> Defect:
    paths = [as_spots(line).tolist() for line in lines]
    shape = joined([Shape.between(*step) for path in paths for step in pairwise(path)])
    return Defect(row_for(name, kind, shape, confidence, manifest), [_corners(line) for line in lines])


def measure_area(name: str, kind: Kind, points: Points, confidence: float | None, manifest: Manifest) -> Defect:
    """As the box round those points. Its length is the longer side, unless it is a crack that wasn't traced."""
    (start, left), (end, right) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    diagonal = Shape.between(complex(start, left), complex(end, right))
    row = row_for(name, kind, diagonal, confidence, manifest)
    length_mm = None if kind == "crack" else round(max(end - start, right - left) * 1000)
    outline = np.array([(start, left), (end, left), (end, right), (start, right), (start, left)])
    return Defect(replace(row, length_mm=length_mm), [as_line(outline)])


def _orientation(moment: complex) -> Orientation:
    """By the angle between the tunnel's axis and the direction in which the defect is longest."""
    angle_deg = abs(math.degrees(cmath.phase(moment) / 2))
    return "longitudinal" if angle_deg <= 30 else "oblique" if angle_deg <= 60 else "circumferential"


def _corners(line: Points) -> Line:
    """Without the points that lie on a straight stretch."""
    local = (line[:-1] - line[0]).astype(np.float32)
    corners = cv2.approxPolyDP(local, _STRAIGHT_M, closed=False)[:, 0] + line[0]
    return as_line(np.vstack([corners, line[-1]]))
