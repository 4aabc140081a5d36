"""Places what a frame showed on the unrolled lining."""

from functools import partial

import numpy as np

from calibration.tunnel import Points
from models.findings import FITTINGS
from pipeline.register.records import Area, Line, Located, Observation, Piece
from pipeline.track.survey import Survey


class Locator:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    def locate(self, observation: Observation) -> Located:
        frame, findings = observation.frame, observation.findings
        view, place = self._survey.view(frame), partial(self._survey.to_lining, frame)
        pixels = [point for crack in findings.cracks for path in crack.paths for point in path]
        points = iter(as_line(place(np.array(pixels, float).reshape(-1, 2))))
        pieces = [
            Piece([[next(points) for _ in path] for path in crack.paths], crack.confidence) for crack in findings.cracks
        ]
        edges = np.array([box.box_px for box in findings.boxes], float).reshape(-1, 4) - 0.5
        corners = place(edges[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
        extents = zip(findings.boxes, as_line(corners.min(axis=1)), as_line(corners.max(axis=1)), strict=True)
        boxes = [Area(box.kind, low, high, box.confidence) for box, low, high in extents]
        return Located(
            frame.trigger.number,
            frame.camera,
            view.m_per_px,
            pieces,
            areas=[box for box in boxes if box.kind not in FITTINGS],
            fittings=[box for box in boxes if box.kind in FITTINGS],
        )


def as_line(points: Points) -> Line:
    """To a hundredth of a millimetre."""
    return [(along, round_m) for along, round_m in points.round(5).tolist()]
