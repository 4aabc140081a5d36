"""Progress on the terminal: lines that rewrite themselves or, in a log, a new one every few seconds."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import click

_REFRESH_S = 0.2
_LOG_PERIOD_S = 3.0


@contextmanager
def showing(status: Callable[[], str], notices: Callable[[], Iterable[str]] = tuple) -> Iterator[None]:
    """A thread of its own does the writing, so a stalled terminal holds up nothing else."""
    finished = threading.Event()

    def show() -> None:
        with suppress(OSError):  # the terminal has gone, and the job goes on
            (_rewrite if sys.stderr.isatty() else _log)(status, notices, finished)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


@contextmanager
def counting(action: str, total: int, unit: str) -> Iterator[Callable[[], None]]:
    """Yields the function to call as each one is done."""
    done: list[None] = []
    forecast = Forecast(0, total)
    with showing(lambda: f"{action} {len(done)} of {total} {unit}{forecast.left(len(done))}"):
        yield lambda: done.append(None)


class Forecast:
    """It goes by the pace since something was first seen done, as getting ready can take far longer than a piece."""

    def __init__(self, first: int, total: int) -> None:
        self._first = first
        self._total = total
        self._since: tuple[int, float] | None = None

    def left(self, done: int) -> str:
        """Words to add to a count, once there is a pace."""
        if self._since is None and done > self._first:
            self._since = done, time.monotonic()
        if self._since is None or done == self._since[0]:
            return ""
        piece_s = (time.monotonic() - self._since[1]) / (done - self._since[0])
        return f", {_duration(piece_s * (self._total - done))} left"


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def _rewrite(status: Callable[[], str], notices: Callable[[], Iterable[str]], finished: threading.Event) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as live:
        for _ in _ticks(finished):
            for notice in notices():
                live.console.print(Text(notice, style="bold yellow"))
            live.update(Text(status()), refresh=True)


def _log(status: Callable[[], str], notices: Callable[[], Iterable[str]], finished: threading.Event) -> None:
    due = time.monotonic() + 1
    for _ in _ticks(finished):
        for notice in notices():
            click.echo(notice, err=True)
        if time.monotonic() >= due and not finished.is_set():
            click.echo(status().replace("\n", " | "), err=True)
            due = time.monotonic() + _LOG_PERIOD_S


def _ticks(finished: threading.Event) -> Iterator[None]:
    while not finished.wait(_REFRESH_S):
        yield
    yield
