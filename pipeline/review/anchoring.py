"""Ties a defect to frames and pixels, which no correction of chainage and no new analysis can move."""

from collections.abc import Container, Iterator

import msgspec
import numpy as np

from calibration.tunnel import Points
from pipeline.mosaic.footprints import Footprints
from pipeline.register.measuring import spans
from pipeline.register.records import Defect, Line, Observation, Row
from pipeline.register.result import Result
from pipeline.review.matching import MOST, dotted, reach_m, share_near, turned
from pipeline.review.records import Sighting, is_traced
from pipeline.track.survey import Survey
from rig.events import Frame


def sightings(
    defect: Defect, result: Result, footprints: Footprints, among: Container[tuple[int, int]] | None = None
) -> list[Sighting]:
    """What the model marked of it in each frame, or in those `among` some (trigger, camera).

    Frames disagree by a few pixels, so each keeps its own marks. Failing any, the row's lines are projected.
    """
    row, survey = defect.row, footprints.survey
    low, high = np.array([(row.chainage_start_m, row.round_start_m), (row.chainage_end_m, row.round_end_m)])
    frames = [footprints.frames[index] for index, _ in footprints.touching(low, high)]
    frames = [frame for frame in frames if among is None or (frame.trigger.number, frame.camera) in among]
    marked = [Sighting(frame, lines) for frame in frames if (lines := list(_marks(defect, frame, result, survey)))]
    return marked or [Sighting(frame, lines) for frame in frames if (lines := _projected(defect, frame, survey))]


def clipped(line: Points, size: tuple[int, int], traced: bool) -> list[Line]:
    """What a picture of that size shows of a line in its pixels, or of a box's outline."""
    last = np.subtract(size, 0.5)
    if not traced:
        low, high = np.maximum(line.min(axis=0), -0.5), np.minimum(line.max(axis=0), last)
        return [_outline(*low.tolist(), *high.tolist())] if (high > low).all() else []
    points = dotted([line], 24)
    inside = np.asarray(((points >= -0.5) & (points <= last)).all(axis=1))
    return [[(x, y) for x, y in points[span].round(1).tolist()] for span in spans(inside)]


def _marks(defect: Defect, frame: Frame, result: Result, survey: Survey) -> Iterator[Line]:
    query = "SELECT observation FROM observations WHERE trigger = ? AND camera = ?"
    if not (stored := result.database.execute(query, (frame.trigger.number, frame.camera)).fetchone()):
        return
    findings, row, reach = msgspec.json.decode(stored[0], type=Observation).findings, defect.row, reach_m(survey, frame)

    def placed(line: Line) -> Points:
        return turned(survey.to_lining(frame, np.array(line)), row.round_start_m, survey)

    if is_traced(row):
        points = dotted(defect.lines, reach)
        for crack in findings.cracks:
            paths = [[(float(x), float(y)) for x, y in path] for path in crack.paths]
            if share_near(dotted(map(placed, paths), reach), points, reach) >= MOST:
                yield from paths
    else:
        outlines = (_outline(*(edge - 0.5 for edge in box.box_px)) for box in findings.boxes if box.kind == row.kind)
        yield from (outline for outline in outlines if _holds(row, placed(outline), reach))


def _holds(row: Row, points: Points, reach: float) -> bool:
    low, high = np.array([(row.chainage_start_m, row.round_start_m), (row.chainage_end_m, row.round_end_m)])
    return bool(((points >= low - reach) & (points <= high + reach)).all())


def _projected(defect: Defect, frame: Frame, survey: Survey) -> list[Line]:
    middle_m = survey.to_lining(frame, np.array([[frame.width, frame.height]]) / 2)[0, 1]
    lines = (turned(dotted([line], 0.1), middle_m, survey) for line in defect.lines)
    pixels = (np.nan_to_num(survey.to_pixels(frame, line), nan=-1e3).clip(-1e5, 1e5) for line in lines)
    return [part for line in pixels for part in clipped(line, (frame.width, frame.height), is_traced(defect.row))]


def _outline(left: float, top: float, right: float, bottom: float) -> Line:
    return [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
