"""The best that is known of where a run's frames lie. Everything that places or names a point asks this."""

import numpy as np

from calibration.tunnel import Points
from calibration.view import View
from rig.events import Frame, Trigger
from rig.run.manifest import Manifest


class Survey:
    """Lining points are (distance along the track, round) in metres. `manifest` has any later corrections in it."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.joints_m: Points = np.empty(0)  # the ring joints, in increasing order
        self._views: dict[tuple[int, int], View] = {}

    def metres(self, trigger: Trigger) -> float:
        """Where the vehicle was."""
        return self.manifest.metres(trigger.count)

    def write(self, metres: float) -> str:
        """As the line writes it."""
        return self.manifest.start.notation.write(metres)

    def ring(self, metres: float) -> int | None:
        return None

    def view(self, frame: Frame) -> View:
        if (key := (frame.camera, frame.height)) not in self._views:
            self._views[key] = self.manifest.view(frame)
        return self._views[key]

    def to_lining(self, frame: Frame, pixels: Points) -> Points:
        # Facing the other way mirrors both axes, so a return run agrees with the outward one.
        seen = self.view(frame).to_lining(pixels) if pixels.size else pixels
        return seen * self.manifest.sign + self._origin(frame)

    def to_pixels(self, frame: Frame, lining: Points) -> Points:
        return self.view(frame).to_pixels((lining - self._origin(frame)) * self.manifest.sign)

    def _origin(self, frame: Frame) -> Points:
        return np.add(frame.shift_m, (self.metres(frame.trigger), 0))
