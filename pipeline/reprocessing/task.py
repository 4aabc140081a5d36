"""A worker's task: it analyses a segment as the detect stage does. It writes nothing, so it can safely run twice."""

import os
import threading
from pathlib import Path

import cv2
import msgspec
import numpy as np
from distributed import get_worker

from calibration.errors import InputError
from models.analyser import Analyser
from models.errors import BackendError, ModelInputError
from models.presets import load_preset
from models.runtimes.interface import FrameScanner
from pipeline.errors import JobError
from pipeline.machine import reuse_large_buffers
from pipeline.method import Method, digest, release
from pipeline.register.observing import Observer
from pipeline.register.records import Observation
from pipeline.reprocessing.orders import Answer, ClusterError, Order
from rig.events import Frame
from rig.run.reader import Run, StoredFrame

_RELEASE = release()  # that of the code in memory, even if it is upgraded on disk later


class _Loaded(threading.local):
    """Each of a worker's threads keeps its models from one task to the next."""

    def __init__(self) -> None:
        self.warnings: set[str] = set()
        self._analyser: Analyser | None = None
        self._made_for: object = None

    def analyser(self, method: Method, sizes: set[tuple[int, int]]) -> Analyser:
        if self._analyser and self._made_for == (method, sizes):
            return self._analyser
        if self._analyser:
            self._analyser.close()
        self._analyser, self.warnings = None, set()
        preset = load_preset(model := os.fsdecode(method.model))
        if digest(preset) != method.model_digest:
            raise ModelInputError(f"It has another version of the model {model}. Give every machine the same one.")
        reuse_large_buffers()
        cv2.setNumThreads(1)
        analyser = Analyser(preset, method.backend, 1, self.warnings.add)
        if isinstance(analyser.scanner, FrameScanner):
            analyser.scanner.expect(sizes)
        self._analyser, self._made_for = analyser, (method, sizes)
        return analyser


_loaded = _Loaded()


def work(wanted_release: str, encoded: bytes) -> bytes:
    """From an Order to an Answer. Every release must keep this signature and its ImportError, to tell others so."""
    worker = get_worker().address
    if wanted_release != _RELEASE:
        raise ImportError(f"{worker} has {_RELEASE}")
    order = msgspec.msgpack.decode(encoded, type=Order)
    run = _open(order, worker)
    sizes = {(camera.height, camera.width) for camera in run.manifest.config.cameras}
    try:
        analyser = _loaded.analyser(order.method, sizes)
        observations = _observe(run, order, analyser, max(height * width for height, width in sizes))
    except (BackendError, ModelInputError) as error:
        raise ClusterError(f"Worker {worker}: {error}") from None
    return msgspec.msgpack.encode(Answer(worker, analyser.scanner.backend, sorted(_loaded.warnings), observations))


def _open(order: Order, worker: str) -> Run:
    path, fix = Path(os.fsdecode(order.run)), "Mount the runs at the same path on every machine."
    try:
        run = Run(path)
    except InputError:
        raise JobError(f"Worker {worker} can't see the run at {path}. {fix}") from None
    if run.manifest.id != order.run_id:
        raise JobError(f"Worker {worker} sees another run at {path}. {fix}")
    return run


def _observe(run: Run, order: Order, analyser: Analyser, frame_bytes: int) -> list[Observation]:
    observer, batch = Observer(run.manifest), analyser.scanner.batch
    observations: list[Observation] = []
    buffers = np.empty((batch, frame_bytes), np.uint8)
    for first in range(0, len(order.frames), batch):
        images = {}
        for envelope, buffer in zip(order.frames[first : first + batch], buffers, strict=False):
            assert isinstance(envelope.record, Frame)
            image = run.read(StoredFrame(envelope.record, run.path / order.segment, envelope), buffer)
            if image is not None:
                images[envelope.record] = image
        if images:
            observations += map(
                observer.observe, images, images.values(), analyser.analyse(list(images.values())), strict=True
            )
    return observations
