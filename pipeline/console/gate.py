"""Holds a run back until the crew has pressed Preflight and Start."""

import queue
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from calibration.errors import InputError
from pipeline.console.board import title
from pipeline.console.status import Order, Phase, Readiness, Status
from pipeline.preflight.checks import Check
from pipeline.preflight.verdict import Verdict

_DECODER = msgspec.json.Decoder(Check | Verdict)
_AFTER: dict[str, Phase] = {"preflight": "checking", "start": "starting", "close": "ended"}


class Gate:
    """`understand` puts a start and a direction into words, or refuses them. `preflight` is that command's options."""

    def __init__(
        self, out: Path, start: str, direction: str, understand: Callable[[str, str], str], preflight: Sequence[str]
    ) -> None:
        self.readiness = Readiness(start, direction, understand(start, direction))
        self._title = title(out)
        self._understand = understand
        self._preflight = preflight
        self._phase: Phase = "waiting"
        self._orders: queue.SimpleQueue[Order] = queue.SimpleQueue()

    def status(self) -> Status:
        return Status(job="", title=self._title, phase=self._phase, live=True, readiness=self.readiness)

    def tiles(self) -> list[bytes | None]:
        return []

    def obey(self, order: Order) -> None:
        if self._phase != "waiting" or order.action not in ("place", *_AFTER):
            raise InputError(f"That can't be done now: the run is {self._phase}.")
        if order.action == "place":
            understood = self._understand(order.text, order.direction)
            self.readiness = replace(self.readiness, start=order.text, direction=order.direction, understood=understood)
            return
        if order.action == "start" and not (self.readiness.go or order.text.strip()):
            raise InputError("Preflight hasn't said GO. To start without it, give a reason, which the run will keep.")
        if order.action == "preflight":
            self.readiness = replace(self.readiness, checks=[], go=None, verdict="", failure="")
        self._phase = _AFTER[order.action]
        self._orders.put(order)

    def wait(self, say: Callable[[str], None], failure: str = "") -> Order:
        """Until Start or Close. `failure` is why the last start failed, which voids its preflight."""
        if failure:
            self.readiness = replace(self.readiness, checks=[], go=None, verdict="", failure=failure)
            self._phase = "waiting"
        while (order := self._orders.get()).action == "preflight":
            self._check(order.text.strip(), say)
            self._phase = "waiting"
        return order

    def _check(self, override: str, say: Callable[[str], None]) -> None:
        """In another process, so that the run inherits no camera driver and no GPU context from it."""
        arguments = [*self._preflight, *([f"--override={override.replace(chr(0), '')}"] if override else [])]
        command = [sys.executable, "-P", "-m", "pipeline", "preflight", "--json", *arguments]
        last_words = ""
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as it:
            for line in it.stdout or ():
                try:
                    said = _DECODER.decode(line)
                except msgspec.DecodeError:  # a driver's chatter, or an error
                    last_words = line.decode(errors="replace").strip()
                    continue
                say(str(said))
                if isinstance(said, Check):
                    self.readiness = replace(self.readiness, checks=[*self.readiness.checks, said])
                else:
                    self.readiness = replace(self.readiness, go=said.go, verdict=said.speed_words)
        if self.readiness.go is None:
            self.readiness = replace(self.readiness, go=False, failure=f"Preflight broke off. {last_words}")
            say(self.readiness.failure)
