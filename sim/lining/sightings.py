"""The box of everything that a view of the lining shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from sim.lining.canvas import Canvas, spread
from sim.lining.lining import Lining
from sim.lining.marks import Cable, Joint
from sim.lining.region import Region
from sim.lining.strokes import Stroke

CLASSES = ("crack", "lookalike", "joint", "cable", "seepage", "spalling")

# A line whose width times darkness is under this share of a pixel is lost in the concrete's mottle.
FAINTEST_PX = 0.09
# Lines get room for their shadows and dirt, and a box one pixel wide could never be matched.
LINE_MARGIN_PX = 3
SHORTEST_PX = 10
THINNEST_AREA_PX = 6


@dataclass(frozen=True)
class Sighting:
    """`right` and `bottom` are just outside it."""

    kind: str
    left: int
    top: int
    right: int
    bottom: int


def sightings(lining: Lining, canvas: Canvas) -> list[Sighting]:
    found = []
    for kind, pixels in _silhouettes(lining, canvas):
        seen = pixels[canvas.window.crop]
        left, top, width, height = cv2.boundingRect(seen)
        is_area = kind in ("seepage", "spalling")
        if max(width, height) >= SHORTEST_PX and (not is_area or min(width, height) >= THINNEST_AREA_PX):
            margin = 0 if is_area else LINE_MARGIN_PX
            right, bottom = min(left + width + margin, seen.shape[1]), min(top + height + margin, seen.shape[0])
            found.append(Sighting(kind, max(left - margin, 0), max(top - margin, 0), right, bottom))
    return found


def _silhouettes(lining: Lining, canvas: Canvas) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    region, faintest_mm = canvas.region, FAINTEST_PX * canvas.m_per_px * 1000
    for defect in lining.defects(region.along_m - region.half_along_m, region.along_m + region.half_along_m):
        if defect.width_mm is None or defect.width_mm >= faintest_mm:
            yield defect.kind, _drawn(canvas, defect.paths, filled=defect.width_mm is None)
    for strokes in lining.scenery.lookalikes(region):
        if max(map(_strength_mm, strokes)) >= faintest_mm:
            yield "lookalike", _drawn(canvas, [stroke.points for stroke in strokes], filled=False)
    points = np.column_stack([spread(canvas.along).ravel(), spread(canvas.round).ravel()]).astype(np.float64)
    for mark in lining.scenery.fittings(region):
        if isinstance(mark, Joint | Cable):
            covered = mark.covers(points, region).reshape(canvas.window.shape)
            yield "joint" if isinstance(mark, Joint) else "cable", covered.view(np.uint8)


def _strength_mm(stroke: Stroke) -> float:
    return float(np.mean(np.abs(stroke.darkness * stroke.widths_mm)))


def _drawn(canvas: Canvas, paths: Sequence[Points], filled: bool) -> NDArray[np.uint8]:
    mask = np.zeros(canvas.window.shape, np.uint8)
    if canvas.region.overlaps(Region.around(np.concatenate(paths), canvas.region.circumference_m)):
        lines = [np.rint(canvas.to_pixels(path)).astype(np.int32) for path in paths]
        if filled:
            cv2.fillPoly(mask, lines, (1,))
        else:
            cv2.polylines(mask, lines, False, (1,))
    return mask
