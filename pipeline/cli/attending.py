"""Runs a job for its user: its status in the terminal and on the console, Ctrl-C, and what is said at the end."""

import shlex
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from pathlib import Path

import click
from msgspec.structs import replace

from calibration.chainage import Notation, read_chainage
from calibration.errors import InputError
from calibration.notations import NoChainageError
from pipeline.cli import markers, serving
from pipeline.cli.progress import showing
from pipeline.cli.wording import coverage_lines, status_lines
from pipeline.console.board import Board
from pipeline.console.status import Order, Outcome
from pipeline.coverage.proof import Coverage, Rerun, coverage
from pipeline.errors import JobError
from pipeline.graph.messages import Stop
from pipeline.job import Job
from pipeline.register.result import Result
from pipeline.register.summary import Summary
from pipeline.track.markers import typed_ring
from rig.events import Alarm

_GAPS_SHOWN = 10
_OPEN_DIALOGS = 100


def attend(job: Job, triggers: int | None = None) -> Summary:
    """`triggers` is how many there will be, where that is known."""
    keyboards = lru_cache(_OPEN_DIALOGS)(lambda _press: markers.Keyboard(job))
    mark = partial(_mark, keyboards, job.tally.manifest.start.notation)
    board, said = Board(job, triggers, mark), 0
    serving.settings()["board"] = board
    serving.show(board)
    if job.inherited:
        click.echo(f"Resuming: {job.inherited} frames are already analysed in {job.plan.result}.")

    def notices() -> Iterator[str]:
        nonlocal said
        for alarm in job.tally.notices[said:]:
            said += 1
            yield alarm.text if alarm.active else f"Cleared: {alarm.kind.replace('_', ' ')}, {alarm.device}"

    with showing(lambda: "\n".join(status_lines(board.status())), notices), _stopping_on_signals(job):
        summary = job.run(triggers)
    if serving.stays():
        board.tiles()  # for a page that is opened once the ring has gone
    return summary


def report(job: Job, summary: Summary) -> None:
    """Says how the job went, here and on the console, and fails if it wasn't completed."""
    line = f"{summary.frames_recorded} of {summary.frames_expected} frames"
    line += f" recorded in {job.plan.run}" if job.plan.records else " read"
    if job.plan.result:
        line += f", {summary.frames_analysed} analysed"
        line += f" ({job.reused} of them earlier)" if job.reused else ""
        line += f" at {summary.frames_per_s:g} frames/s on {summary.backend}" if summary.frames_per_s else ""
    proof = _proof(job, summary)
    if board := serving.settings().get("board"):
        remarks = [*proof.remarks, *(notice.text for notice in job.tally.notices if notice.kind == "track")]
        shown = replace(proof, holes=[], remarks=remarks)
        board.outcome = Outcome(f"{line}.", summary.problems, shown, serving.stays())
        if serving.stays():
            serving.stay_until(board.closed)
    click.echo(f"{line}.")
    for label, stretches in (("Gap", summary.gaps), ("Poorly imaged", summary.poorly_imaged)):
        for stretch in stretches[:_GAPS_SHOWN]:
            click.echo(f"{label}: {stretch}")
        if stretches[_GAPS_SHOWN:]:
            click.echo(f"{label}: {len(stretches) - _GAPS_SHOWN} more, which `tunnelrig verify` lists.")
    for text in coverage_lines(proof):
        click.secho(text, bold=text.startswith("Run again"))
    if job.plan.result:
        click.echo(f"Rows in {job.plan.result}/register.csv: {job.tally.row_count}")
        click.echo(f"For the map and review: tunnelrig view {shlex.quote(job.plan.result)}")
    if summary.problems:
        more = f" (and {len(summary.problems) - 1} more)" if summary.problems[1:] else ""
        raise JobError(summary.problems[0] + more)


def _proof(job: Job, summary: Summary) -> Coverage:
    """With no analysis there are no shares, and the stretches to run again are those that recording knows of."""
    if job.plan.result:
        with closing(Result.open(Path(job.plan.result))) as result:
            return coverage(result)
    reruns = [
        Rerun(gap.chainage_start, gap.chainage_end, gap.chainage_start_m, gap.chainage_end_m, [reason])
        for what, gaps in (("missed", summary.gaps), ("poorly imaged", summary.poorly_imaged))
        for gap in gaps
        for reason in [f"{gap.camera} {what}: {gap.cause}"]
    ]
    uncertain = summary.frames_uncertain
    remarks = [f"{uncertain} frames could belong to a neighbouring trigger."] if uncertain else []
    return Coverage(0, 0, 0, 0, 0, 0, 0, [], sorted(reruns, key=lambda rerun: rerun.start_m), remarks)


def _mark(keyboard_of: Callable[[float], markers.Keyboard], line: Notation, order: Order) -> None:
    """On the page the button says which is meant, so a note that would read as a marker or as `stop` is quoted."""
    text = "" if order.action == "fix" else order.text.strip()
    if order.action == "marker" and typed_ring(text) is None:
        read_chainage(text, line=line)
    elif order.action == "note" and not text:
        raise InputError("The note is empty.")
    keyboard_of(order.press).take(f'"{text}"' if order.action == "note" and not _reads_as_note(text, line) else text)


def _reads_as_note(text: str, line: Notation) -> bool:
    try:
        read_chainage(text, line=line)
    except InputError as error:
        return isinstance(error, NoChainageError) and typed_ring(text) is None and text.casefold() != "stop"
    return False


@contextmanager
def _stopping_on_signals(job: Job) -> Iterator[None]:
    """A signal stops the triggers. Ctrl-C again leaves the analysis unfinished; recording still ends cleanly."""
    stopped_at = None

    def stop(number: int, _: object) -> None:
        nonlocal stopped_at
        if stopped_at is None:
            stopped_at = time.monotonic()
            job.supervisor.send(Stop())
            text = "Stopping: finishing the frames in hand. Ctrl-C again leaves their analysis for a replay."
            job.tally.notices.append(Alarm("stopping", "", text, time.monotonic_ns()))
        elif number == signal.SIGINT and time.monotonic() - stopped_at > 0.3:  # wrappers pass one signal on twice
            job.supervisor.abandon_analysis("it was interrupted. Replay the run for the whole register.")

    # Under nohup, a lost terminal is no reason to stop.
    numbers = [
        signal.SIGINT,
        signal.SIGTERM,
        *([signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []),
    ]
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
