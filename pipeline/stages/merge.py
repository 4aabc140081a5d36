"""Keeps the register up to date as pieces of crack arrive."""

import time
from collections.abc import Iterable
from contextlib import closing

import msgspec

from pipeline.graph.messages import Message
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.register.locating import Locator
from pipeline.register.merging import Merger
from pipeline.register.records import Located
from pipeline.register.result import Result
from pipeline.track.survey import Survey

_REVISE_S = 0.5  # a crack is measured again once for all the frames that added to it meanwhile


class Merge(Stage):
    """It reports no state: a successor rebuilds the register from the stored observations."""

    def __init__(self, context: Context) -> None:
        self._merger = Merger(context.manifest)
        self._context = context
        self._due_at = 0.0

    def start(self) -> Iterable[Message]:
        locator = Locator(Survey(self._context.manifest))
        with closing(Result(self._context.result)) as result:
            for observation in result.observations():
                self._merger.add(locator.locate(observation))
        return [msgspec.structs.replace(self._merger.revise(), whole=True)]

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
        revision = self._merger.revise()
        return [revision] if revision.defects or revision.retired else ()
