"""Writes one camera's frames to the run."""

import time
from collections.abc import Iterable

from pipeline.graph.messages import Matched, Message, Recorded, Released, Stop
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from rig.events import Alarm, Loss
from rig.run.writer import FrameWriter


class Record(Stage):
    def __init__(self, context: Context) -> None:
        self._ring = context.ring()
        self._holds_frames = context.plan.holds_frames
        settings = context.manifest.config.recording
        self._writer = FrameWriter(context.run, context.index, settings) if context.plan.records else None

    def handle(self, message: Message) -> Iterable[Message]:
        assert isinstance(message, Matched)
        frame, lease = message.frame, message.lease
        released = Released(frame.camera, lease)
        try:
            if self._writer:
                self._writer.write(frame, self._ring.image(frame, lease))
        except OSError as error:
            text = f"The run can't be written: {error.strerror}. Free some space, or change the disk."
            alarm = Alarm("failed", "disk", text, time.monotonic_ns())
            return [
                Loss(frame.camera, frame.trigger, f"not written: {error.strerror}"),
                released,
                alarm,
                Stop(),
            ]
        return [Recorded(frame, lease)] if self._holds_frames else [Recorded(frame, lease), released]

    def close(self) -> Iterable[Message]:
        if self._writer:
            self._writer.close()
        return ()
