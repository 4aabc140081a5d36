"""A place in the graph, and the successive processes that fill it."""

import contextlib
import os
import signal
import time
from collections import deque
from enum import Enum, auto
from multiprocessing.process import BaseProcess

import msgspec

from pipeline.graph import wire
from pipeline.graph.backlog import Backlog
from pipeline.graph.forking import PROCESSES, keep_fork_server
from pipeline.graph.plan import Context
from pipeline.graph.table import Node, Role, Workers
from pipeline.graph.worker import Assignment, work

RESTARTS = 5
_SERVER_LOST = 255  # reported for every worker, alive or not, if the fork server dies
RESTART_WINDOW_S = 60
_START_PATIENCE_S = 1800  # building a TensorRT engine takes minutes


class Phase(Enum):
    VACANT = auto()
    STARTING = auto()
    READY = auto()
    RUNNING = auto()
    QUITTING = auto()
    DONE = auto()


class Post:
    def __init__(self, node: Node, context: Context, queue: Backlog) -> None:
        self.node = node
        self.index = context.index
        self.title = node.name if node.workers is Workers.ONE else f"{node.name}-{context.index + 1}"
        self.queue = queue
        self.held: deque[bytes] = deque()  # delivered, with no receipt yet
        self.phase = Phase.VACANT
        self.state: bytes | None = None
        self.identity = b""
        self.heard_at = 0.0
        self.due_at = 0.0
        self.process: BaseProcess | None = None
        self._context = context
        self._launches = 0
        self._deaths: deque[float] = deque(maxlen=RESTARTS + 1)

    def launch(self, address: str) -> None:
        """Raises OSError or EOFError if no process can be made, as when the fork server dies just then."""
        keep_fork_server()
        self._launches += 1
        self.identity = f"{self.title}/{self._launches}".encode()
        context = msgspec.structs.replace(self._context, state=self.state)
        yields_cpu = context.plan.live and self.node.role is Role.ANALYSIS
        assignment = Assignment(self.node.name, self.title, self.identity, address, context, yields_cpu)
        process = PROCESSES.Process(target=work, args=(wire.encode(assignment),), name=self.title)
        process.start()
        self.process, self.phase, self.heard_at = process, Phase.STARTING, time.monotonic()

    def fault(self) -> str | None:
        """Why its process is no longer of use, if it isn't."""
        if self.process is None:
            return None
        if (code := self.process.exitcode) is not None:
            return f"it was killed by signal {-code}" if code < 0 else f"it exited with status {code}"
        patience_s = _START_PATIENCE_S if self.phase is Phase.STARTING else self.node.patience_s
        if self.phase is not Phase.READY and time.monotonic() - self.heard_at > patience_s:
            return f"it was silent for {patience_s:g} s"
        return None

    def retire(self) -> BaseProcess | None:
        """Ends its process, which the caller is to join."""
        process, self.process, self.identity, self.phase = self.process, None, b"", Phase.DONE
        if process and process.pid and process.exitcode in (None, _SERVER_LOST):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        return process

    def reopen(self) -> bool:
        """After a death, readies the post for a successor. False means that it has died too often."""
        now = time.monotonic()
        self._deaths.append(now)
        recent = sum(now - death < RESTART_WINDOW_S for death in self._deaths)
        self.queue.put_back(self.held)
        self.held.clear()
        self.phase, self.due_at = Phase.VACANT, now + 0.2 * (recent - 1)
        return recent <= RESTARTS
