"""Keeps each observation. Everything after this stage can be rebuilt from what it has kept."""

from collections.abc import Iterable

from pipeline.graph.messages import Analysing, Message, Observed, Stored
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.register.analysis import Analysis


class Store(Stage):
    def __init__(self, context: Context) -> None:
        self._result = Analysis(context.result)

    def handle(self, message: Message) -> Iterable[Message]:
        if isinstance(message, Analysing):
            self._result.add_backend(message.backend)
            return ()
        assert isinstance(message, Observed)
        self._result.observe(message.observation)
        return [Stored(message.observation)]

    def close(self) -> Iterable[Message]:
        self._result.close()
        return ()
