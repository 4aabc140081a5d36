"""What a stage is."""

from collections.abc import Iterable, Sequence

import msgspec

from pipeline.graph.messages import Message
from pipeline.graph.plan import Context


class Stage:
    """Messages in, messages out.

    The supervisor takes a stage's outputs, its state and its receipt for the input together or not
    at all. A successor starts from that state with the first input that wasn't receipted, so the
    rest of the graph sees each output once. Side effects must bear repeating.
    """

    batch = 1  # the most messages that `handle_all` is given

    def __init__(self, context: Context) -> None:
        """Gets ready. Nothing is triggered until every stage is."""

    def start(self) -> Iterable[Message]:
        return ()

    def handle(self, message: Message) -> Iterable[Message]:
        return ()

    def handle_all(self, messages: Sequence[Message]) -> Iterable[Message]:
        """Those that were already waiting: none is held back to fill a batch. They get one receipt."""
        return [output for message in messages for output in self.handle(message)]

    def poll(self) -> Iterable[Message]:
        """Called after each burst of messages, and several times a second without any. It may wait briefly."""
        return ()

    def busy(self) -> bool:
        """Whether `poll` waits on a device, so that the worker shouldn't wait for messages."""
        return False

    def state(self) -> msgspec.Struct | None:
        return None

    def close(self) -> Iterable[Message]:
        return ()
