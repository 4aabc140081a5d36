"""Writes triggers, losses, alarms, markers and telemetry to the run."""

from collections.abc import Iterable

from pipeline.graph.messages import Accounted, Message
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from rig.run.records import Closed, Record
from rig.run.writer import LogWriter


class Log(Stage):
    def __init__(self, context: Context) -> None:
        self._run, self._leg = context.run, context.plan.leg
        self._writer: LogWriter | None = None

    def start(self) -> Iterable[Message]:
        self._writer = LogWriter(self._run)  # not before, or a further leg that fails to start would leave a torn file
        return ()

    def handle(self, message: Message) -> Iterable[Message]:
        assert self._writer
        if isinstance(message, Record):
            self._writer.write(self._leg.on_run_clock(message))
        elif isinstance(message, Accounted) and message.final:
            self._writer.write(Closed(message.triggers))
        return ()

    def close(self) -> Iterable[Message]:
        if self._writer:
            self._writer.close()
        return ()
