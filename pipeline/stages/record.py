"""Writes one camera's frames to the run."""

import time
from collections.abc import Iterable, Iterator

from pipeline.graph.messages import Matched, Message, Recorded, Released, Reused, Stop, Written
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from rig import picture
from rig.events import Alarm, Loss
from rig.run.writer import FrameWriter


class Record(Stage):
    def __init__(self, context: Context) -> None:
        self._ring = context.ring()
        self._plan = context.plan
        self._analysed = context.analysed[context.index] if context.analysed else b""
        settings = context.manifest.config.recording
        self._writer = FrameWriter(context.run, context.index, settings) if context.plan.records else None

    def handle(self, message: Message) -> Iterator[Message]:
        assert isinstance(message, Matched)
        frame, lease = message.frame, message.lease
        if self._analysed and self._analysed[frame.trigger.number]:
            yield from (Reused(frame), Released(frame.camera, lease))
            return
        image, kept = self._ring.image(frame, lease), self._plan.leg.on_run_clock(frame)
        try:
            size_bytes = self._writer.write(kept, image) if self._writer else 0
        except OSError as error:
            text = f"The run can't be written: {error.strerror}. Free some space, or change the disk."
            yield Loss(frame.camera, frame.trigger, f"not written: {error.strerror}")
            yield from (Released(frame.camera, lease), Alarm("failed", "disk", text, time.monotonic_ns()), Stop())
            return
        yield Recorded(kept, lease)
        if self._plan.live and self._writer:
            yield Written(frame, picture.measure(image), size_bytes, time.monotonic_ns(), self._writer.syncing_s)
        if not self._plan.holds_frames:
            yield Released(frame.camera, lease)

    def close(self) -> Iterable[Message]:
        if self._writer:
            self._writer.close()
        return ()
