"""One run's reprocessing: the orders that it needs, and the result that their answers make."""

import hashlib
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from pipeline.errors import JobError
from pipeline.graph.messages import Analysing, Recorded, Stored
from pipeline.method import Method
from pipeline.register.analysis import Analysis
from pipeline.register.files import write_all
from pipeline.register.summary import Summary
from pipeline.reprocessing.orders import Answer, Order
from pipeline.reprocessing.shelf import Shelf
from pipeline.tally import Tally
from rig.events import Frame, Loss
from rig.run.checks import open_run
from rig.run.locks import held
from rig.run.reader import DAMAGED
from rig.run.records import Envelope
from rig.run.verify import absences, first_damage

_MOST_FRAMES = 200  # of an order, however long the segments are


class Outcome(msgspec.Struct, frozen=True):
    """`reused` frames were analysed by an earlier command. `damage` is the first found in the run, if any."""

    summary: Summary
    rows: int
    reused: int
    damage: str | None


class Rework:
    """`due` are the orders that no earlier command has had answered. Accept an answer to each, then finish."""

    def __init__(self, run: Path, folder: Path, method: Method) -> None:
        self.run_path, self.folder = run, folder
        self._run, self._method, self._began_s = open_run(run), method, time.monotonic()
        self._triggers = self._run.triggers()
        self._orders = {order.name: order for order in self._plan()}
        self._is_unused = not folder.exists()
        with ExitStack() as stack:
            self._result = stack.enter_context(closing(Analysis.for_run(folder, run, self._run.manifest)))
            self._shelf = stack.enter_context(closing(Shelf(folder)))
            stack.enter_context(held(folder))
            self._shelf.keep_only(self._orders)
            self._finished = self._summary_if_current()
            self.due = [] if self._finished else [each for each in self._orders.values() if not self._is_answered(each)]
            self._stack = stack.pop_all()
        self.frames = sum(len(order.frames) for order in self._orders.values())
        self.frames_done = self.reused = self.frames - sum(len(order.frames) for order in self.due)

    def accept(self, order: Order, answer: Answer) -> None:
        if self._can_read_any(_unread(order, answer)):
            path = self._run.path / order.segment
            raise JobError(f"Worker {answer.worker} can't read {path}, which is whole here. Check its mount or copy.")
        self._shelf.put(order.name, answer)
        self._is_unused = False
        self.frames_done += len(order.frames)

    def finish(self) -> Outcome:
        self._is_unused = False
        summary = self._finished or self._make_result()
        write_all(self._result)
        if not (self._finished or summary.problems):
            self._shelf.seal(self._stamp())
        damage = first_damage(self._run, self._triggers, summary.gaps)
        return Outcome(summary, self._result.row_count(), min(self.reused, summary.frames_analysed), damage)

    def close(self) -> None:
        self._stack.close()
        if self._is_unused:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _plan(self) -> Iterator[Order]:
        run, segments = self._run, defaultdict[Path, list[Envelope]](list)
        for camera in run.cameras:
            stored_frames = run.frames(camera)
            for trigger in self._triggers:
                if stored := stored_frames.get(trigger.number):
                    frame = replace(stored.frame, camera=camera, trigger=trigger)
                    segments[stored.path].append(replace(stored.envelope, record=frame))
        for path, frames in segments.items():
            for first in range(0, len(frames), _MOST_FRAMES):
                segment, some = str(path.relative_to(run.path)), frames[first : first + _MOST_FRAMES]
                yield Order(self._method, os.fsencode(run.path.absolute()), run.manifest.id, segment, some)

    def _is_answered(self, order: Order) -> bool:
        answer = self._shelf.get(order.name)
        return answer is not None and not self._can_read_any(_unread(order, answer))

    def _summary_if_current(self) -> Summary | None:
        """None unless the result is what these orders would make. A damaged frame may have been mended since."""
        summary = self._result.summary()
        if summary is None or not self._shelf.is_sealed(self._stamp()):
            return None
        names = [camera.name for camera in self._run.manifest.config.cameras]
        gaps = (gap for gap in summary.gaps if gap.cause == DAMAGED)
        damaged = ((names.index(gap.camera), gap.first_trigger + at) for gap in gaps for at in range(gap.frames))
        return None if self._can_read_any(damaged) else summary

    def _stamp(self) -> str:
        """It covers the observations too, as a replay may have replaced them with another model's."""
        stamp = hashlib.sha256(msgspec.msgpack.encode((list(self._orders), list(self._run.events))))
        for observation in self._result.observations():
            stamp.update(msgspec.msgpack.encode(observation))
        return stamp.hexdigest()

    def _can_read_any(self, frames: Iterable[tuple[int, int]]) -> bool:
        """They are given by camera and trigger."""
        for stored in filter(None, (self._run.find(*frame) for frame in frames)):
            if self._run.read(stored, np.empty(stored.frame.width * stored.frame.height, np.uint8)) is not None:
                return True
        return False

    def _make_result(self) -> Summary:
        summary = self._store()
        fresh = max(summary.frames_analysed - self.reused, 0)
        return self._result.finish(summary, False, lambda _: fresh / (time.monotonic() - self._began_s))

    def _store(self) -> Summary:
        """Replaces the result's observations, and tells a tally what a replay's graph would have."""
        tally = Tally(self._run.manifest)
        tally.flaws += self._run.flaws()
        for trigger in self._triggers:
            tally.see(trigger)
        for loss in absences(self._run, self._triggers):
            tally.see(loss)
        self._result.begin("")  # Its place is kept on the shelf, and the workers' backends may not be this machine's.
        for name, order in self._orders.items():
            if (answer := self._shelf.get(name)) is None:
                raise JobError(f"Work kept in {self.folder} has been lost. Check its disk, and give the command again.")
            tally.see(Analysing(answer.backend))
            for camera, number in _unread(order, answer):
                tally.see(Loss(camera, self._triggers[number], DAMAGED))
            for observation in answer.observations:
                self._result.observe(observation)
                tally.see(Recorded(observation.frame, 0))
                tally.see(Stored(observation))
        return tally.summary(self._method.model_name)


def _unread(order: Order, answer: Answer) -> list[tuple[int, int]]:
    """By camera and trigger."""
    seen = {observation.frame for observation in answer.observations}
    frames = (envelope.record for envelope in order.frames)
    return [(each.camera, each.trigger.number) for each in frames if isinstance(each, Frame) and each not in seen]
