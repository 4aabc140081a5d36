"""Keeps each observation. Everything after this stage can be rebuilt from what it has kept."""

from collections.abc import Iterable

from pipeline.graph.messages import Message, Observed, Stored
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.register.result import Result


class Store(Stage):
    def __init__(self, context: Context) -> None:
        self._result = Result(context.result)

    def handle(self, message: Message) -> Iterable[Message]:
        assert isinstance(message, Observed)
        self._result.observe(message.observation)
        return [Stored(message.observation)]

    def close(self) -> Iterable[Message]:
        self._result.close()
        return ()
