"""Runs the models on a frame: from the ring if it is still there, and otherwise from the run."""

import time
from collections.abc import Iterator

import numpy as np

from models.analyser import Analyser
from models.presets import load_preset
from pipeline.graph.messages import Analysing, Message, Observed, Recorded, Released
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.register.observing import Observer
from pipeline.register.records import Observation
from rig.devices import Pixels
from rig.events import Alarm, Frame
from rig.run.reader import Run


class Detect(Stage):
    def __init__(self, context: Context) -> None:
        plan, config = context.plan, context.manifest.config
        self._ring = context.ring()
        self._run = Run(context.run)
        self._holds_frames = plan.holds_frames
        # A replay will see the JPEG, and must give the same register.
        self._ring_is_as_recorded = not (plan.records and config.recording.codec == "jpeg")
        self._buffer = np.empty(max(context.ring_spec.slot_bytes), np.uint8)
        self._warnings: set[str] = set()
        self._analyser = Analyser(load_preset(plan.analysis.model), plan.analysis.backend, 1, self._warnings.add)
        # The first frame of each size costs several times as much as the rest. A black one would skip the box model.
        list(self._analyser.analyse([np.full((config.cameras[0].height, config.cameras[0].width), 128, np.uint8)]))
        self._observer = Observer(context.manifest)

    def start(self) -> Iterator[Message]:
        yield Analysing(self._analyser.scanner.backend)
        yield from (Alarm("no_gpu", "analysis", text, time.monotonic_ns()) for text in self._warnings)

    def handle(self, message: Message) -> Iterator[Message]:
        assert isinstance(message, Recorded)
        frame = message.frame
        observation = self._from_ring(frame, message.lease) or self._from_run(frame)
        if observation is None:
            name, where = (
                self._run.manifest.config.cameras[frame.camera].name,
                self._run.manifest.chainage(frame.trigger),
            )
            yield Alarm(
                "failed",
                name,
                f"{name}'s frame at {where} can't be read back from the run.",
                time.monotonic_ns(),
            )
        else:
            yield Observed(observation)
        if self._holds_frames:
            yield Released(frame.camera, message.lease)

    def close(self) -> Iterator[Message]:
        self._analyser.close()
        return iter(())

    def _from_ring(self, frame: Frame, lease: int) -> Observation | None:
        if not (self._ring_is_as_recorded and self._ring.holds(frame.camera, lease)):
            return None
        observation = self._observe(frame, self._ring.image(frame, lease))
        return observation if self._ring.holds(frame.camera, lease) else None

    def _from_run(self, frame: Frame) -> Observation | None:
        stored = self._run.find(frame.camera, frame.trigger.number)
        image = self._run.read(stored, self._buffer) if stored else None
        return None if image is None else self._observe(frame, image)

    def _observe(self, frame: Frame, image: Pixels) -> Observation:
        (findings,) = self._analyser.analyse([image])
        return self._observer.observe(frame, image, findings)
