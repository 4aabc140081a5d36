"""Keeps the register up to date as pieces of crack arrive."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from pipeline.graph.messages import Message
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.register.locating import Locator
from pipeline.register.merging import Merger
from pipeline.register.records import Located, Revised
from pipeline.register.result import Result
from pipeline.track.numbering import provisional_track
from pipeline.track.survey import Survey

_REVISE_S = 0.5  # a crack is measured again once for all the frames that added to it meanwhile
_COUNTING_SHARE = 0.01  # of the time goes on counting the rings again, however long the run gets


class Merge(Stage):
    """It reports no state: a successor rebuilds the register from the stored observations."""

    def __init__(self, context: Context) -> None:
        self._result = Result(context.result)
        self._due_at = self._count_at = 0.0

    def start(self) -> Iterable[Message]:
        self._survey = self._result.survey()
        self._merger, locator = Merger(self._survey.manifest), Locator(self._survey)
        for observation in self._result.observations():
            self._merger.add(locator.locate(observation))
        return [replace(self._revise(), whole=True)]

    def handle(self, message: Message) -> Iterable[Message]:
        assert isinstance(message, Located)
        self._merger.add(message)
        return ()

    def poll(self) -> Iterable[Message]:
        if time.monotonic() < self._due_at:
            return ()
        self._due_at = time.monotonic() + _REVISE_S
        return self.close()

    def close(self) -> Iterable[Message]:
        revision = self._revise()
        return [revision] if revision.defects or revision.retired else ()

    def _revise(self) -> Revised:
        revision = self._merger.revise()
        if revision.defects and time.monotonic() >= self._count_at:
            began, manifest = time.process_time(), self._survey.manifest
            self._survey = Survey(manifest, provisional_track(manifest, self._result.landmarks(only_joints=True)))
            self._result.keep_provisional(self._survey.track)
            self._count_at = time.monotonic() + (time.process_time() - began) / _COUNTING_SHARE
        labelled = [replace(defect, row=self._survey.labelled(defect.row)) for defect in revision.defects]
        return replace(revision, defects=labelled)
