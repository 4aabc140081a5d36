"""The best that is known of where a run's frames lie. Everything that places or names a point asks this."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from calibration.tunnel import Points
from calibration.view import View
from pipeline.register.records import Row
from pipeline.track.records import Track
from rig.events import Frame, Trigger
from rig.run.manifest import Manifest


class Survey:
    """Lining points are (distance along the track, round) in metres. `manifest` has any later corrections in it.

    Without a `track` it goes by the wheel alone.
    """

    def __init__(self, manifest: Manifest, track: Track | None = None) -> None:
        self.manifest = manifest
        self.track = track or Track()
        self.joints_m: Points = np.array(self.track.joints_m, float)  # the ring joints, in increasing order
        self._views: dict[tuple[int, int], View] = {}

    def metres(self, trigger: Trigger) -> float:
        """Where the vehicle was."""
        offsets_m = self.track.offsets_m
        offset_m = offsets_m[min(trigger.number, len(offsets_m) - 1)] if offsets_m else 0
        return self.manifest.metres(trigger.count) + offset_m

    def metres_of(self, counts: Sequence[int] | NDArray[np.int64]) -> Points:
        """Where it was at each trigger from the first, given their counts."""
        places_m = (self.metres(Trigger(number, int(count), 0)) for number, count in enumerate(counts))
        return np.fromiter(places_m, float, len(counts))

    @cached_property
    def places_m(self) -> Points:
        """Where it was at each trigger of the track."""
        return self.metres_of(self.track.counts)

    def write(self, metres: float) -> str:
        """As the line writes it."""
        return self.manifest.start.notation.write(metres)

    def ring(self, metres: float) -> int | None:
        at = bisect_right(self.track.joints_m, metres) - 1
        return self.track.rings[at] if 0 <= at < len(self.track.rings) else None

    def error_m(self, metres: float) -> float | None:
        """Nine times in ten the true position is within this distance."""
        return round(float(np.interp(metres, *self._errors_m)), 3) if self.track.errors_m else None

    def labelled(self, row: Row) -> Row:
        """With the chainages, ring and uncertainty of its position. A defect's ring is the one at its middle."""
        middle_m = (row.chainage_start_m + row.chainage_end_m) / 2
        return replace(
            row,
            chainage_start=self.write(row.chainage_start_m),
            chainage_end=self.write(row.chainage_end_m),
            ring=self.ring(middle_m),
            chainage_error_m=self.error_m(middle_m),
        )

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

    @cached_property
    def _errors_m(self) -> tuple[Points, Points]:
        order = self.places_m.argsort(kind="stable")
        return self.places_m[order], np.array(self.track.errors_m)[order]
