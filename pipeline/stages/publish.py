"""Puts revisions of the register into the result, and keeps register.csv current during the run."""

import time
from collections.abc import Iterable

from pipeline.graph.messages import Message, Published
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.machine import collect_seldom
from pipeline.register.files import write_register
from pipeline.register.records import Revised
from pipeline.register.result import Result

_REWRITE_S = 1.0
_REWRITE_SHARE = 0.01  # of the time, however long the register gets


class Publish(Stage):
    def __init__(self, context: Context) -> None:
        collect_seldom()
        self._result = Result(context.result)
        self._stale = False
        self._due_at = 0.0

    def handle(self, message: Message) -> Iterable[Message]:
        assert isinstance(message, Revised)
        self._result.publish(message)
        self._stale = True
        return [Published()]

    def poll(self) -> Iterable[Message]:
        if self._stale and time.monotonic() >= self._due_at:
            began = time.process_time()
            write_register(self._result)
            self._stale = False
            self._due_at = time.monotonic() + max(_REWRITE_S, (time.process_time() - began) / _REWRITE_SHARE)
        return ()

    def close(self) -> Iterable[Message]:
        self._result.close()
        return ()
