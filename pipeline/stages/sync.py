"""Runs the sync controller."""

from collections.abc import Iterable

import msgspec

from pipeline.graph.messages import Accounted, Message, Stop
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from rig.events import Trigger, TriggersEnded

_POLL_S = 0.02
_LEAD_TRIGGERS = 8  # how far a vehicle that can wait gets ahead of its cameras


class _State(msgspec.Struct):
    last: Trigger | None = None
    accounted: int = 0
    stopping: bool = False
    ended: bool = False


class Sync(Stage):
    def __init__(self, context: Context) -> None:
        self._state = context.restored(_State())
        self._live, self._leg = context.plan.live, context.plan.leg
        self._device = context.vehicle().sync()
        self._device.open()

    def start(self) -> Iterable[Message]:
        if self._state.ended:
            return ()
        self._device.start(self._state.last)
        if self._state.stopping:
            self._device.stop()
        return self._device.rate_limits()

    def handle(self, message: Message) -> Iterable[Message]:
        if isinstance(message, Accounted):
            self._state.accounted = message.triggers
        elif isinstance(message, Stop) and not (self._state.stopping or self._state.ended):
            self._state.stopping = True
            self._device.stop()
        return ()

    def busy(self) -> bool:
        state = self._state
        ahead = state.last is not None and state.last.number - state.accounted >= _LEAD_TRIGGERS
        return not state.ended and (self._live or state.stopping or not ahead)

    def poll(self) -> Iterable[Message]:
        for event in self._device.poll(_POLL_S) if self.busy() else []:
            if isinstance(event, Trigger):
                if self._leg.chainage and self._state.last is None:
                    yield self._leg.opening(event)
                self._state.last = event
            self._state.ended |= isinstance(event, TriggersEnded)
            yield event

    def state(self) -> _State:
        return self._state

    def close(self) -> Iterable[Message]:
        self._device.close()
        return ()
