"""A preset's wrapped engine at work on frames of one size, over several streams."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.images import Grey
from models.marks import Marks
from models.presets import Preset
from models.runtimes.gpu import cache
from models.runtimes.gpu.compacting import BEST, COUNT, EVERY, PLACES, marks_in
from models.runtimes.gpu.device import Gpu
from models.runtimes.gpu.lane import Lane
from models.runtimes.gpu.preparing import Size
from models.runtimes.gpu.wrapping import CELLS, FRAMES, LEVEL, wrapped_blueprint

STREAMS = 3  # one going up, one being computed, and one coming down


class Reading(msgspec.Struct, frozen=True):
    """What comes back for a frame. `cells` is the box model's output, and `level` the frame's mean grey."""

    marks: Marks | None
    cells: NDArray[Any] | None
    level: float


class FrameEngine:
    def __init__(self, gpu: Gpu, preset: Preset, size: Size) -> None:
        blueprint = wrapped_blueprint(preset, size)
        self.name = blueprint.name
        self._gpu = gpu
        self._size = size
        with ExitStack() as stack, gpu.failing_aloud():
            engine = stack.enter_context(closing(cache.load_engine(blueprint, gpu.name)))
            self._lanes = [stack.enter_context(closing(Lane(gpu, engine))) for _ in range(STREAMS)]
            self._outputs = [name for name in engine.outputs if name != EVERY]
            self._stack = stack.pop_all()

    def read(self, frames: Sequence[Grey]) -> Iterator[Reading]:
        """In order. The GPU works on later frames while the caller has the earlier ones."""
        busy: deque[tuple[Lane, int]] = deque()
        with self._gpu.failing_aloud():
            for lane in self._lanes:
                lane.wait()  # an earlier caller may have left before the end
            for turn, first in enumerate(range(0, len(frames), FRAMES)):
                done = self._finish(*busy.popleft()) if len(busy) == STREAMS else []
                lane, launch = self._lanes[turn % STREAMS], frames[first : first + FRAMES]
                lane.resize((len(launch), *self._size))
                lane.start([self._page_locked(lane, *each) for each in enumerate(launch)], self._outputs)
                busy.append((lane, len(launch)))
                yield from done
            while busy:
                yield from self._finish(*busy.popleft())

    def close(self) -> None:
        self._stack.close()

    def _page_locked(self, lane: Lane, index: int, frame: Grey) -> Grey:
        if self._gpu.can_read(frame):
            return frame
        staged: Grey = lane.input.host[index]
        staged[:] = frame
        return staged

    def _finish(self, lane: Lane, frames: int) -> list[Reading]:
        lane.wait()
        marks = self._marks(lane) if COUNT in self._outputs else [None] * frames
        if CELLS not in self._outputs:
            return [Reading(each, None, 0) for each in marks]
        return list(map(Reading, marks, lane.output(CELLS).copy(), lane.output(LEVEL).tolist(), strict=True))

    def _marks(self, lane: Lane) -> Sequence[Marks | None]:
        counts, places, best = (lane.output(name) for name in (COUNT, PLACES, BEST))
        if counts.max() <= places.shape[1]:
            return [marks_in(best[frame, :count], places[frame], self._size) for frame, count in enumerate(counts)]
        lane.fetch([EVERY])
        lane.wait()
        return [marks_in(blocks, np.arange(len(blocks)), self._size) for blocks in lane.output(EVERY)]
