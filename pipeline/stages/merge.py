"""Keeps the register up to date as pieces of crack arrive."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from pipeline.graph.messages import Message
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.machine import collect_seldom
from pipeline.register.holding import KEPT_FRAMES
from pipeline.register.locating import Locator
from pipeline.register.merging import Merger, recalling
from pipeline.register.records import Entry, Located, Revised
from pipeline.register.result import Result
from pipeline.track.numbering import RingCounter
from pipeline.track.survey import Survey

_REVISE_S = 0.5  # a crack is measured again once for all the frames that added to it meanwhile
_REVISING_SHARE = 0.01  # of the time goes on measuring again, where cracks are dense
_COUNTING_SHARE = 0.01  # and on counting the rings again
_LATEST_S = 3.0  # the crew waits no longer than this for a row


class Merge(Stage):
    """It reports no state: a successor rebuilds the register from the stored observations, a few at a time."""

    def __init__(self, context: Context) -> None:
        collect_seldom()
        self._result = Result(context.result)
        self._due_at = self._count_at = 0.0
        self._behind: Iterator[Located] | None = None

    def start(self) -> Iterable[Message]:
        self._survey = self._result.survey()
        locator = Locator(self._survey)
        self._merger = Merger(self._survey.manifest, recalling(self._result, locator))
        self._rings = RingCounter(self._survey.manifest)
        if len(self._result.observed):
            self._behind = map(locator.locate, self._result.observations())
        return [Revised([], [], rows=0, whole=True)]

    def handle(self, message: Message) -> Iterable[Message]:
        assert isinstance(message, Located)
        self._merger.add(message)
        return self._revise() if self._merger.is_due else ()

    def busy(self) -> bool:
        return self._behind is not None

    def poll(self) -> Iterable[Message]:
        if self._behind:
            some = list(islice(self._behind, KEPT_FRAMES))
            self._behind = self._behind if some else None
            return [output for located in some for output in self.handle(located)]
        return self._revise() if time.monotonic() >= self._due_at else ()

    def close(self) -> Iterable[Message]:
        return [*(output for located in self._behind or () for output in self.handle(located)), *self._revise()]

    def _revise(self) -> list[Message]:
        began = time.process_time()
        revision = self._merger.revise()
        rest_s = (time.process_time() - began) / _REVISING_SHARE
        self._due_at = time.monotonic() + min(max(_REVISE_S, rest_s), _LATEST_S)
        if revision.defects and time.monotonic() >= self._count_at:
            began = time.process_time()
            track = self._rings.track(self._result.landmarks(only_joints=True).values)
            self._survey = Survey(self._survey.manifest, track)
            self._result.keep_provisional(track)
            self._count_at = time.monotonic() + (time.process_time() - began) / _COUNTING_SHARE
        labelled = (replace(defect, row=self._survey.labelled(defect.row)) for defect in revision.defects)
        entries = [Entry.of(defect, defect.row.id in revision.fresh) for defect in labelled]
        return [Revised(entries, revision.retired, self._merger.rows)] if entries or revision.retired else []
