"""Fetches one camera's frames into the ring."""

import time
from collections.abc import Iterable

import msgspec

from pipeline.graph.messages import Captured, Message, Quiet, Released
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from rig.events import Alarm, Exposure
from rig.matching import DISCONNECTED, NO_FRAME

BEHIND = "recording fell behind"

_FETCH_S = 0.1
_STARVED_S = 0.1


class _State(msgspec.Struct):
    free: list[int]  # the next lease of each free slot, longest free first
    last: Exposure | None = None


class Source(Stage):
    def __init__(self, context: Context) -> None:
        self._index = context.index
        self._ring = context.ring()
        self._state = context.restored(_State(list(range(self._ring.slots))))
        self._cause = "its process was restarted" if context.state else NO_FRAME
        self._fetched_at = time.monotonic()
        self._camera = context.vehicle().camera(context.index)
        self._camera.open(self._state.last)

    def start(self) -> Iterable[Message]:
        return self._camera.rate_limits()

    def handle(self, message: Message) -> Iterable[Message]:
        assert isinstance(message, Released)
        if not self._state.free and time.monotonic() - self._fetched_at > _STARVED_S:
            self._cause = BEHIND
        self._state.free.append(message.lease + self._ring.slots)
        return ()

    def busy(self) -> bool:
        return bool(self._state.free)

    def poll(self) -> Iterable[Message]:
        if not self._state.free:
            return ()
        lease, asked_ns = self._state.free[0], time.monotonic_ns()
        event = self._camera.fetch(self._ring.claim(self._index, lease), _FETCH_S)
        if event is None:
            return [Quiet(self._index, asked_ns, self._cause)]
        if isinstance(event, Alarm):
            if event.kind == "camera_lost":
                self._cause = DISCONNECTED
            return [event]
        captured = Captured(self._index, event, self._state.free.pop(0), self._cause)
        self._state.last, self._fetched_at = event, time.monotonic()
        # What a full ring cost shows only after the frames that were waiting in the camera's own buffers.
        if self._cause != BEHIND or time.monotonic_ns() - event.time_ns < _STARVED_S * 1e9:
            self._cause = NO_FRAME
        return [captured]

    def state(self) -> _State:
        return self._state

    def close(self) -> Iterable[Message]:
        self._camera.close()
        return ()
