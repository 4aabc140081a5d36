"""Turns an observation's pixels into distance along the track, by the wheel, and round the lining."""

from collections.abc import Iterable
from contextlib import closing

from pipeline.graph.messages import Message, Stored
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.machine import collect_seldom
from pipeline.register.locating import Locator
from pipeline.register.result import Result


class Locate(Stage):
    def __init__(self, context: Context) -> None:
        collect_seldom()
        self._folder = context.result

    def start(self) -> Iterable[Message]:
        """Only now has the result been cleared of an earlier analysis."""
        with closing(Result(self._folder)) as result:
            self._locator = Locator(result.survey())
        return ()

    def handle(self, message: Message) -> Iterable[Message]:
        assert isinstance(message, Stored)
        return [self._locator.locate(message.observation)]
