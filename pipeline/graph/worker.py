"""The process around one stage: it owns the socket, and reports to the supervisor."""

import contextlib
import importlib
import multiprocessing
import os
import time
from collections.abc import Iterable

import cv2
import msgspec
import zmq
from setproctitle import setproctitle

from pipeline.errors import describe, is_bad_input
from pipeline.graph import wire
from pipeline.graph.messages import Message
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from pipeline.graph.wire import Report
from pipeline.machine import reuse_large_buffers

_ANALYSIS_NICENESS = 10


class Assignment(msgspec.Struct, frozen=True):
    stage: str
    title: str
    identity: bytes
    address: str
    context: Context
    yields_cpu: bool


def work(encoded: bytes) -> None:
    """The supervisor ends this process. It returns only if the supervisor has died."""
    assignment = msgspec.msgpack.decode(encoded, type=Assignment)
    setproctitle(f"tunnelrig {assignment.title}")
    reuse_large_buffers()
    cv2.setNumThreads(1)
    if assignment.yields_cpu:
        os.nice(_ANALYSIS_NICENESS)
    worker = _Worker(assignment)
    try:
        worker.run()
    except _OrphanedError:
        worker.close_quietly()
        return
    except Exception as error:
        worker.close_quietly()
        worker.send(Report("failed", error=describe(error), bad_input=is_bad_input(error)))
    with contextlib.suppress(_OrphanedError):
        while True:
            worker.receive(1)


class _OrphanedError(Exception):
    pass


class _Worker:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._stage: Stage | None = None
        self._reported_at = 0.0
        self._socket = zmq.Context().socket(zmq.DEALER)
        self._socket.identity = assignment.identity
        # Credits bound the traffic. A high-water mark would only add a way to block.
        self._socket.hwm = self._socket.linger = 0
        self._socket.connect(assignment.address)
        supervisor = multiprocessing.parent_process()
        assert supervisor is not None
        self._lifeline = supervisor.sentinel
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._lifeline, zmq.POLLIN)

    def run(self) -> None:
        name = self._assignment.stage
        build = getattr(importlib.import_module(f"pipeline.stages.{name}"), name.capitalize())
        self._stage = stage = build(self._assignment.context)
        self.send(Report("ready"))
        while (order := self.receive(1)) is None:
            pass
        if order == wire.GO:
            self._report(stage, 0, stage.start())
        while order != wire.QUIT:
            order = self.receive(0 if stage.busy() else wire.HEARTBEAT_S)
            deadline = time.monotonic() + wire.HEARTBEAT_S
            while order is not None and order != wire.QUIT:
                orders = [order]
                # Only messages can follow, as a worker is never told to quit while it holds any.
                while len(orders) < stage.batch and (order := self.receive(0)):
                    orders.append(order)
                self._report(stage, len(orders), stage.handle_all([wire.decode_message(each[1:]) for each in orders]))
                order = self.receive(0) if time.monotonic() < deadline else None
            if order is None:
                self._report(stage, 0, stage.poll())
        self._stage = None
        self.send(Report("done", outputs=list(stage.close())))

    def receive(self, timeout_s: float) -> bytes | None:
        events = dict(self._poller.poll(int(timeout_s * 1000)))
        if self._socket in events:
            return self._socket.recv()
        if events:
            raise _OrphanedError
        return None

    def send(self, report: Report) -> None:
        self._socket.send(wire.encode(report))
        self._reported_at = time.monotonic()

    def close_quietly(self) -> None:
        """Stops the flashes and flushes the files, if it can. The first error is the one to report."""
        with contextlib.suppress(Exception):
            if self._stage:
                list(self._stage.close())

    def _report(self, stage: Stage, handled: int, messages: Iterable[Message]) -> None:
        outputs = list(messages)
        if handled or outputs or time.monotonic() - self._reported_at >= wire.HEARTBEAT_S:
            state = stage.state()
            self.send(Report("running", handled, outputs, None if state is None else wire.encode(state)))
