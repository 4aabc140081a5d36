"""Starts the workers, carries their messages, replaces those that die, and drains the graph at the end."""

import contextlib
import os
import queue
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess

import zmq

from calibration.errors import InputError
from pipeline.errors import JobError, StoppedError
from pipeline.graph import wire
from pipeline.graph.messages import Accounted, Message, Quiet, Released, Stop
from pipeline.graph.plan import Context
from pipeline.graph.post import Phase, Post
from pipeline.graph.sockets import pin, private_folder
from pipeline.graph.switchboard import Switchboard
from pipeline.graph.table import Role
from pipeline.graph.wire import Report
from rig.events import Alarm, TriggersEnded

_TICK_S = 0.05
_ANALYSIS_GRACE_S = 10  # how long a live run's triggers wait for analysis to get ready
_FOREVER_NS = 2**62


class Supervisor:
    """`watch` sees every message, and must not block. `send` and `abandon_analysis` suit any thread."""

    def __init__(self, context: Context, pool_size: int, watch: Callable[[Message], None]) -> None:
        self.started = False
        self._plan, self._live = context.plan, context.plan.live
        self._board = Switchboard(context, pool_size)
        self.posts = self._board.posts
        self._watch = watch
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._dying: list[BaseProcess] = []
        self._settled = self._ending = False

    def send(self, message: Message) -> None:
        self._requests.put(lambda: self.route(message))

    def abandon_analysis(self, reason: str) -> None:
        """Not where recording waits for analysis. Then only the few frames in the ring are left to do."""
        if self._plan.result and not (self._plan.records and self._plan.holds_frames):
            self._requests.put(lambda: self._abandon_analysis(reason))

    def route(self, message: Message) -> None:
        """As `send`, but at once, so only from the thread that calls `run`."""
        if isinstance(message, Stop) and not self.started:  # starting would clear an earlier analysis
            raise StoppedError("Stopped before the start, so nothing was changed.")
        if isinstance(message, Accounted) and message.final:
            self._settled = self._ending = True
        # A camera that went on being given slots would go on filling them, and the graph might never drain.
        if not (self._settled and isinstance(message, Released)):
            self._board.route(message)
        self._watch(message)

    def run(self, before_start: Callable[[], None]) -> None:
        """Raises if the graph can't start. Anything that goes wrong later is an Alarm of the kind "failed"."""
        with contextlib.ExitStack() as stack:
            self._socket = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.ROUTER))
            self._socket.hwm = self._socket.linger = 0
            with private_folder() as folder:
                self._socket.bind(f"ipc://{folder}/graph")
                descriptor, path = pin(f"{folder}/graph")
            stack.callback(os.close, descriptor)
            stack.callback(self._end_all)
            self._grace_ends, inspect_at = time.monotonic() + _ANALYSIS_GRACE_S, 0.0
            while any(post.phase is not Phase.DONE for post in self.posts):
                if time.monotonic() >= inspect_at:
                    self._inspect(f"ipc://{path}")
                    inspect_at = time.monotonic() + _TICK_S
                if not self.started and self._all_ready():
                    before_start()
                    self.started = True
                self._dispatch()
                self._collect(_TICK_S)

    def _collect(self, timeout_s: float) -> None:
        if self._socket.poll(int(timeout_s * 1000)):
            posts = {post.identity: post for post in self.posts}
            with contextlib.suppress(zmq.Again):
                while True:
                    identity, body = self._socket.recv(zmq.DONTWAIT), self._socket.recv()
                    # A replaced worker's last words are void: its successor repeats that work.
                    if (post := posts.get(identity)) and post.identity == identity:
                        self._take(post, wire.decode_report(body))
        while not self._requests.empty():
            self._requests.get()()

    def _take(self, post: Post, report: Report) -> None:
        post.heard_at = time.monotonic()
        post.state = report.state or post.state
        for _ in range(report.handled):
            post.held.popleft()
        for message in report.outputs:
            assert isinstance(message, post.node.gives), f"{post.title} may not give {type(message)}"
            self.route(message)
        match report.phase:
            case "ready":
                post.phase = Phase.READY
            case "done":
                self._retire(post)
            case "failed":
                self._lose(post, report.error, report.bad_input)

    def _all_ready(self) -> bool:
        hurried = self._live and time.monotonic() > self._grace_ends
        return all(
            post.phase in (Phase.READY, Phase.DONE) or (hurried and post.node.role is Role.ANALYSIS)
            for post in self.posts
        )

    def _dispatch(self) -> None:
        for post in self.posts if self.started else ():
            if post.phase is Phase.READY:
                self._order(post, wire.GO, Phase.RUNNING)
        for post, message in self._board.deliveries():
            self._socket.send_multipart([post.identity, wire.DELIVER + message])
        for post in self._board.drained() if self._ending else ():
            self._order(post, wire.QUIT, Phase.QUITTING)

    def _order(self, post: Post, order: bytes, phase: Phase) -> None:
        self._socket.send_multipart([post.identity, order])
        post.phase, post.heard_at = phase, time.monotonic()

    def _inspect(self, address: str) -> None:
        for post in self.posts:
            if post.fault():
                self._collect(0)  # we may have been the one that was held up
            if fault := post.fault():
                self._lose(post, fault, bad_input=False, killed=True)
        # A successor mustn't meet its predecessor at a port or a file.
        self._dying = [process for process in self._dying if process.exitcode is None]
        lingering = {process.name for process in self._dying}
        for post in self.posts:
            if post.phase is Phase.VACANT and post.title not in lingering and time.monotonic() >= post.due_at:
                try:
                    post.launch(address)
                except (OSError, EOFError) as error:
                    self._lose(post, f"it couldn't be started: {error}", bad_input=False, killed=True)

    def _lose(self, post: Post, cause: str, bad_input: bool, killed: bool = False) -> None:
        self._retire(post)
        if (self.started or killed) and post.reopen():
            self._alarm("restarted", post.title, f"{post.title} was restarted: {cause}")
        elif self._live and post.node.role is Role.ANALYSIS:
            self._abandon_analysis(f"{post.title} failed: {cause}")
        elif not self.started:
            raise InputError(cause) if bad_input else JobError(cause)
        else:
            self._give_up(post, f"{post.title} kept failing: {cause}")

    def _give_up(self, post: Post, reason: str) -> None:
        self._close(post)
        if post.node.role is Role.ANALYSIS:
            self._abandon_analysis(reason)
            return
        self._alarm("failed", post.title, reason)
        if post.node.name == "source":
            self.route(Quiet(post.index, _FOREVER_NS, "its process failed"))
        elif post.node.name == "sync":
            self.route(TriggersEnded())
        else:
            self.route(Stop())
            self._ending = True

    def _abandon_analysis(self, reason: str) -> None:
        self._alarm("failed", "analysis", f"Analysis has stopped: {reason}")
        for post in self.posts:
            if post.node.role is Role.ANALYSIS:
                self._close(post)
        if not self._live:
            self.route(Stop())
            # A recording ends by its own account, unless its slots were waiting for the analysis.
            self._ending |= self._plan.holds_frames or not self._plan.records

    def _alarm(self, kind: str, device: str, text: str) -> None:
        self.route(Alarm(kind, device, text, time.monotonic_ns()))

    def _close(self, post: Post) -> None:
        self._retire(post)
        post.queue.clear()
        post.held.clear()

    def _retire(self, post: Post) -> None:
        if process := post.retire():
            self._dying.append(process)

    def _end_all(self) -> None:
        for post in self.posts:
            self._close(post)
        for process in self._dying:
            process.join(5)
