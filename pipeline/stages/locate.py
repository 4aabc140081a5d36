"""Turns an observation's pixels into chainage and distance round the lining."""

from collections.abc import Iterable

from pipeline.graph.messages import Message, Stored
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.register.locating import Locator
from pipeline.track.survey import Survey


class Locate(Stage):
    def __init__(self, context: Context) -> None:
        self._locator = Locator(Survey(context.manifest))

    def handle(self, message: Message) -> Iterable[Message]:
        assert isinstance(message, Stored)
        return [self._locator.locate(message.observation)]
