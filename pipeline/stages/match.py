"""Gives each frame its trigger, and each trigger a frame or a loss from every camera."""

from collections.abc import Iterator

from pipeline.graph.messages import Accounted, Captured, Matched, Message, Quiet, Released
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from rig.events import Frame, Motion, Trigger, TriggersEnded
from rig.matching import Arrival, Matcher, Settled


class Match(Stage):
    def __init__(self, context: Context) -> None:
        cameras = len(context.manifest.config.cameras)
        self._matcher = context.restored(Matcher.for_cameras(cameras, context.plan.leg.first))

    def handle(self, message: Message) -> Iterator[Message]:
        before = self._accounted()
        for settled in self._settle(message):
            outcome, lease = settled.outcome, settled.ticket
            if isinstance(outcome, Frame):
                assert lease is not None
                yield Matched(outcome.camera, outcome, lease)
                continue
            yield outcome
            if lease is not None:
                yield Released(outcome.camera, lease)
        if (accounted := self._accounted()) != before:
            yield accounted

    def state(self) -> Matcher:
        return self._matcher

    def _settle(self, message: Message) -> list[Settled]:
        if isinstance(message, Captured):
            return self._matcher.arrive(message.camera, Arrival(message.exposure, message.lease, message.cause))
        if isinstance(message, Quiet):
            return self._matcher.quiet(message.camera, message.time_ns, message.cause)
        assert isinstance(message, Trigger | Motion | TriggersEnded)
        return self._matcher.report(message)

    def _accounted(self) -> Accounted:
        return Accounted(self._matcher.settled, final=self._matcher.ended and not self._matcher.pending)
