"""Feeds the cluster from run after run. Only a few orders are out at once, so only a few runs are open."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from pipeline.method import Method
from pipeline.reprocessing.cluster import Cluster
from pipeline.reprocessing.orders import ClusterError, Order
from pipeline.reprocessing.rework import Outcome, Rework


class Ended(msgspec.Struct, frozen=True):
    run: Path
    folder: Path
    outcome: Outcome | Exception


class Batch:
    """One thread drives it. Others may read `open`, `ended` and `warnings`."""

    def __init__(self, folders: dict[Path, Path], method: Method, cluster: Cluster) -> None:
        self.open: tuple[Rework, ...] = ()
        self.ended = 0
        self.warnings: list[str] = []
        self._waiting = deque(folders.items())
        self._method = method
        self._cluster = cluster
        self._out: dict[str, tuple[Rework, Order]] = {}
        self._news: deque[Ended] = deque()

    def run(self) -> Iterator[Ended]:
        """A run's failure is its outcome. Only a ClusterError ends the batch."""
        while self._waiting or self.open:
            self._step()
            while self._news:
                self.ended += 1
                yield self._news.popleft()

    def close(self) -> None:
        for rework in self.open:
            rework.close()

    def _step(self) -> None:
        has_room = len(self._out) < self._cluster.room
        if has_room and (rework := next((each for each in self.open if each.due), None)):
            order = rework.due.pop(0)
            self._out[self._cluster.submit(order)] = rework, order
        elif rework := next((each for each in self.open if each.frames_done == each.frames), None):
            with self._failing_alone(rework):
                self._end(rework, rework.finish())
        elif has_room and self._waiting:
            self._open(*self._waiting.popleft())
        elif ticket := self._cluster.next_ended():
            rework, order = self._out.pop(ticket)
            with self._failing_alone(rework):
                rework.accept(order, answer := self._cluster.answer(ticket))
                self.warnings += [text for text in answer.warnings if text not in self.warnings]

    def _open(self, run: Path, folder: Path) -> None:
        try:
            self.open += (Rework(run, folder, self._method),)
        except Exception as error:
            self._news.append(Ended(run, folder, error))

    @contextmanager
    def _failing_alone(self, rework: Rework) -> Iterator[None]:
        try:
            yield
        except ClusterError:
            raise
        except Exception as error:
            self._end(rework, error)

    def _end(self, rework: Rework, outcome: Outcome | Exception) -> None:
        for ticket in [ticket for ticket, (owner, _) in self._out.items() if owner is rework]:
            self._cluster.withdraw(ticket)
            del self._out[ticket]
        self.open = tuple(each for each in self.open if each is not rework)
        rework.close()
        self._news.append(Ended(rework.run_path, rework.folder, outcome))
