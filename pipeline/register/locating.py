"""Places what a frame showed on the unrolled lining."""

import numpy as np

from calibration.tunnel import Points
from calibration.view import View
from models.findings import FITTINGS
from pipeline.register.records import Area, Line, Located, Observation, Piece
from rig.run.manifest import Manifest


class Locator:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._views: dict[tuple[int, int], View] = {}

    def locate(self, observation: Observation) -> Located:
        frame, findings, manifest = observation.frame, observation.findings, self._manifest
        if (key := (frame.camera, frame.height)) not in self._views:
            self._views[key] = manifest.view(frame)
        view = self._views[key]

        def place(pixels: Points) -> Points:
            # Facing the other way mirrors both axes, so a return run agrees with the outward one.
            seen = view.to_lining(pixels) if pixels.size else pixels
            return seen * manifest.sign + np.add(frame.shift_m, (manifest.metres(frame.trigger.count), 0))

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
