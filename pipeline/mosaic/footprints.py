"""Which frames show a place on the lining."""

import msgspec
import numpy as np

from calibration.tunnel import Points
from pipeline.coverage.glimpses import Glimpse
from pipeline.register.result import Result
from rig.events import Frame

_BORDER = np.stack(np.meshgrid(*[np.linspace(0, 1, 5)] * 2), axis=-1).reshape(-1, 2)


class Footprints:
    """`boxes` has the least and the greatest lining point of each of `frames`. One thread adds; any may read."""

    def __init__(self, result: Result) -> None:
        self.survey = survey = result.survey()
        self.frames: list[Frame] = []
        self.glimpses: list[Glimpse] = []
        self.boxes: Points = np.empty((0, 2, 2))
        self.turn_m = 0.0 if survey.manifest.mm_per_px else survey.manifest.config.tunnel.circumference_m
        self._last_row = 0
        self.catch_up(result)

    def catch_up(self, result: Result) -> None:
        """Adds the frames that have been analysed since the last call."""
        rows = result.database.execute("SELECT rowid, glimpse FROM glimpses WHERE rowid > ?", (self._last_row,))
        if not (found := rows.fetchall()):
            return
        self._last_row = max(found)[0]
        decode = msgspec.msgpack.Decoder(tuple[Frame, Glimpse]).decode
        frames, glimpses = zip(*[decode(blob) for _, blob in found], strict=True)
        self.frames += frames
        self.glimpses += glimpses
        self.boxes = np.concatenate([self.boxes, self._boxes(frames)])

    @property
    def bounds(self) -> Points:
        """The least and the greatest point of all. With no frame, they are a metre about the start."""
        if not len(boxes := self.boxes):
            return np.add([[-0.5, -0.5], [0.5, 0.5]], (self.survey.manifest.start.metres, 0))
        return np.array([[pick(boxes[:, end, axis]) for axis in (0, 1)] for end, pick in enumerate((np.min, np.max))])

    def touching(self, low: Points, high: Points) -> list[tuple[int, Points]]:
        """Each frame's index, and the whole turns that bring it there: a ring has no edge at the invert."""
        boxes = self.boxes
        near = np.flatnonzero((boxes[:, 0, 0] < high[0]) & (boxes[:, 1, 0] > low[0]))
        found = []
        for turns_m in (0, -self.turn_m, self.turn_m) if self.turn_m else (0,):
            across = (boxes[near, 0, 1] + turns_m < high[1]) & (boxes[near, 1, 1] + turns_m > low[1])
            found += [(index, np.array([0.0, turns_m])) for index in near[across].tolist()]
        return found

    def _boxes(self, frames: tuple[Frame, ...]) -> Points:
        """Frames of one camera and size differ only by a shift, so one of them is projected for all."""
        survey = self.survey
        triggers = {frame.trigger.number: frame.trigger for frame in frames}
        metres = {number: survey.metres(trigger) for number, trigger in triggers.items()}
        origins = np.array([frame.shift_m for frame in frames])
        origins[:, 0] += [metres[frame.trigger.number] for frame in frames]
        firsts: dict[tuple[int, int, int], int] = {}
        alike = [firsts.setdefault((each.camera, each.width, each.height), at) for at, each in enumerate(frames)]
        offsets = np.empty((len(frames), 2, 2))
        for at in firsts.values():
            border = survey.to_lining(frames[at], _BORDER * (frames[at].width, frames[at].height) - 0.5) - origins[at]
            offsets[at] = border.min(axis=0), border.max(axis=0)
        boxes: Points = offsets[alike] + origins[:, None]
        return boxes
