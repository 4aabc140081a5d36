"""Places what a frame showed on the unrolled lining, and gives its widths in millimetres."""

from collections.abc import Callable
from functools import partial

import numpy as np

from calibration.tunnel import Points
from models.boxes import Box
from models.findings import FITTINGS
from pipeline.gauging.polylines import Polylines, as_points
from pipeline.gauging.scaling import in_millimetres
from pipeline.register.records import Area, Line, Located, Observation, Piece
from pipeline.track.survey import Survey

_DECIMALS = 5  # a hundredth of a millimetre


class Locator:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    def locate(self, observation: Observation) -> Located:
        frame, findings = observation.frame, observation.findings
        place = partial(self._survey.to_lining, frame)
        pieces = [Piece(list(map(len, crack.paths)), crack.confidence) for crack in findings.cracks]
        points, gauged = b"", None
        if findings.cracks:
            traced = Polylines([path for crack in findings.cracks for path in crack.paths])
            points = np.asarray(place(as_points(traced.spots)), float).round(_DECIMALS).tobytes()
            if observation.sections:
                gauge = self._survey.manifest.config.cameras[frame.camera].gauge
                gauged = in_millimetres(observation.sections, traced, gauge, place)
        boxes = _areas(findings.boxes, place) if findings.boxes else []
        return Located(
            frame.trigger.number,
            frame.camera,
            self._survey.view(frame).m_per_px,
            pieces,
            points,
            areas=[box for box in boxes if box.kind not in FITTINGS],
            fittings=[box for box in boxes if box.kind in FITTINGS],
            gauged=gauged,
        )


def _areas(boxes: list[Box], place: Callable[[Points], Points]) -> list[Area]:
    edges = np.array([box.box_px for box in boxes], float) - 0.5
    corners = place(edges[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
    extents = zip(boxes, as_line(corners.min(axis=1)), as_line(corners.max(axis=1)), strict=True)
    return [Area(box.kind, low, high, box.confidence) for box, low, high in extents]


def as_line(points: Points) -> Line:
    return list(zip(*points.round(_DECIMALS).T.tolist(), strict=True))
