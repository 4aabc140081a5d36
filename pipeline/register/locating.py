"""Places what a frame showed on the unrolled lining."""

import numpy as np

from calibration.tunnel import Points
from calibration.view import View
from pipeline.register.records import Line, Located, Observation, Piece
from rig.run.manifest import Manifest


class Locator:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._views: dict[tuple[int, int], View] = {}

    def locate(self, observation: Observation) -> Located:
        frame, manifest = observation.frame, self._manifest
        if (key := (frame.camera, frame.height)) not in self._views:
            self._views[key] = manifest.view(frame)
        view = self._views[key]
        pixels = [point for crack in observation.cracks for path in crack.paths for point in path]
        seen = view.to_lining(np.array(pixels, float)) if pixels else np.empty((0, 2))
        # Facing the other way mirrors both axes, so a return run agrees with the outward one.
        placed = seen * manifest.sign + frame.shift_m + (manifest.metres(frame.trigger.count), 0)
        points = iter(as_line(placed))
        pieces = [
            Piece([[next(points) for _ in path] for path in crack.paths], crack.confidence)
            for crack in observation.cracks
        ]
        return Located(frame.trigger.number, frame.camera, view.m_per_px, pieces)


def as_line(points: Points) -> Line:
    """To a hundredth of a millimetre."""
    return [(along, round_m) for along, round_m in points.round(5).tolist()]
