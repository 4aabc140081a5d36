"""Runs the models on frames: from the ring if they are still there, and otherwise from the run."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from models.analyser import Analyser
from models.presets import load_preset
from models.runtimes.card import card
from models.runtimes.interface import FrameScanner
from pipeline.graph.messages import Analysing, Message, Observed, Recorded, Released
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.register.observing import Observer
from pipeline.register.records import Observation
from rig.devices import Pixels
from rig.events import Alarm, Frame
from rig.run.reader import Run

_CARD_PX = 256


class Detect(Stage):
    def __init__(self, context: Context) -> None:
        plan, config = context.plan, context.manifest.config
        self._ring = context.ring()
        self._run = Run(context.run)
        self._holds_frames = plan.holds_frames
        # A replay will see the JPEG, and must give the same register.
        self._ring_is_as_recorded = not (plan.records and config.recording.codec == "jpeg")
        self._warnings: set[str] = set()
        self._analyser = Analyser(load_preset(plan.analysis.model), plan.analysis.backend, 1, self._warnings.add)
        scanner = self._analyser.scanner
        if isinstance(scanner, FrameScanner):
            scanner.expect((camera.height, camera.width) for camera in config.cameras)
        self.batch = scanner.batch
        self._buffers = np.empty((self.batch, max(context.ring_spec.slot_bytes)), np.uint8)
        if isinstance(scanner, FrameScanner):
            scanner.page_lock(self._ring.memory)
            scanner.page_lock(self._buffers)
        # The first frame of each size, and the first crack, cost several times as much as the rest.
        first = np.full((config.cameras[0].height, config.cameras[0].width), 128, np.uint8)
        first[:_CARD_PX, :_CARD_PX] = card(_CARD_PX, _CARD_PX)[: first.shape[0], : first.shape[1]]
        list(self._analyser.analyse([first]))
        self._observer = Observer(context.manifest)

    def start(self) -> Iterator[Message]:
        yield Analysing(self._analyser.scanner.backend)
        yield from (Alarm("no_gpu", "analysis", text, time.monotonic_ns()) for text in self._warnings)

    def handle_all(self, messages: Sequence[Message]) -> Iterator[Message]:
        batch = [message for message in messages if isinstance(message, Recorded)]
        observations = self._from_ring(batch)
        observations |= self._from_run([each.frame for each in batch if each.frame not in observations])
        for each in batch:
            yield Observed(observations[each.frame]) if each.frame in observations else self._unreadable(each.frame)
            if self._holds_frames:
                yield Released(each.frame.camera, each.lease)

    def close(self) -> Iterator[Message]:
        self._analyser.close()
        return iter(())

    def _from_ring(self, batch: Sequence[Recorded]) -> dict[Frame, Observation]:
        def held(each: Recorded) -> bool:
            return self._ring_is_as_recorded and self._ring.holds(each.frame.camera, each.lease)

        seen = self._observe({each.frame: self._ring.image(each.frame, each.lease) for each in batch if held(each)})
        return {each.frame: seen[each.frame] for each in batch if each.frame in seen and held(each)}

    def _from_run(self, frames: Sequence[Frame]) -> dict[Frame, Observation]:
        images = {}
        for frame, buffer in zip(frames, self._buffers, strict=False):
            stored = self._run.find(frame.camera, frame.trigger.number)
            if stored and (image := self._run.read(stored, buffer)) is not None:
                images[frame] = image
        return self._observe(images)

    def _observe(self, images: dict[Frame, Pixels]) -> dict[Frame, Observation]:
        found = zip(images.items(), self._analyser.analyse(list(images.values())), strict=True) if images else ()
        return {frame: self._observer.observe(frame, image, findings) for (frame, image), findings in found}

    def _unreadable(self, frame: Frame) -> Alarm:
        name, where = self._run.manifest.config.cameras[frame.camera].name, self._run.manifest.chainage(frame.trigger)
        return Alarm("failed", name, f"{name}'s frame at {where} can't be read back from the run.", time.monotonic_ns())
