"""Which frames show a place on the lining."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.coverage.glimpses import Glimpse
from pipeline.register.result import Result
from rig.events import Frame

Indices = NDArray[np.intp]

_BORDER = np.stack(np.meshgrid(*[np.linspace(0, 1, 5)] * 2), axis=-1).reshape(-1, 2)


class Footprints:
    """`boxes` has the least and the greatest lining point of each of `frames`. One thread adds; any may read."""

    def __init__(self, result: Result) -> None:
        self.survey = survey = result.survey()
        self.frames: list[Frame] = []
        self.glimpses: list[Glimpse] = []
        self.boxes: Points = np.empty((0, 2, 2))
        self.turn_m = 0.0 if survey.manifest.mm_per_px else survey.manifest.config.tunnel.circumference_m
        self._lanes: dict[tuple[bool, int, int, int, float], int] = {}
        self._lane_of: Indices = np.empty(0, np.intp)
        self._last_row = 0
        self.catch_up(result)

    def catch_up(self, result: Result) -> None:
        """Adds the frames that have been analysed since the last call."""
        last_row = result.database.execute("SELECT max(rowid) FROM glimpses").fetchone()[0] or 0
        query = "SELECT glimpse FROM glimpses WHERE rowid > ? AND rowid <= ?"
        decode = msgspec.msgpack.Decoder(tuple[Frame, Glimpse]).decode
        frames, glimpses = [], []
        for (blob,) in result.database.execute(query, (self._last_row, last_row)):
            frame, glimpse = decode(blob)
            frames.append(frame)
            glimpses.append(glimpse)
        if not frames:
            return
        self._last_row = last_row
        self.frames += frames
        self.glimpses += glimpses
        lane_of = self._sort_into_lanes(frames, glimpses)
        self._lane_of = np.concatenate([self._lane_of, lane_of])
        self.boxes = np.concatenate([self.boxes, self._boxes(frames, lane_of)])

    def lanes(self) -> list[Indices]:
        """The indices of frames that differ only in how far along they lie. Lanes of poor frames come first."""
        count = len(self.boxes)
        lanes = (np.flatnonzero(self._lane_of[:count] == lane) for _, lane in sorted(self._lanes.copy().items()))
        return [lane for lane in lanes if len(lane)]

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

    def _sort_into_lanes(self, frames: list[Frame], glimpses: list[Glimpse]) -> Indices:
        keys = (
            (glimpse.quality.flaw(None) is None, frame.camera, frame.width, frame.height, frame.shift_m[1])
            for frame, glimpse in zip(frames, glimpses, strict=True)
        )
        return np.array([self._lanes.setdefault(key, len(self._lanes)) for key in keys], np.intp)

    def _boxes(self, frames: list[Frame], lane_of: Indices) -> Points:
        """One frame of each lane is projected for all."""
        survey = self.survey
        triggers = {frame.trigger.number: frame.trigger for frame in frames}
        metres = {number: survey.metres(trigger) for number, trigger in triggers.items()}
        along_m = np.array([metres[frame.trigger.number] + frame.shift_m[0] for frame in frames])
        _, firsts, alike = np.unique(lane_of, return_index=True, return_inverse=True)
        offsets = np.empty((len(firsts), 2, 2))
        for lane, at in enumerate(firsts.tolist()):
            border = survey.to_lining(frames[at], _BORDER * (frames[at].width, frames[at].height) - 0.5)
            border[:, 0] -= along_m[at]
            offsets[lane] = border.min(axis=0), border.max(axis=0)
        boxes: Points = offsets[alike]
        boxes[:, :, 0] += along_m[:, None]
        return boxes
