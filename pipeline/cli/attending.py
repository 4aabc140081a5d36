"""Runs a job at the terminal: its status line, Ctrl-C, and what is said at the end."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from pipeline.cli.progress import showing
from pipeline.errors import JobError
from pipeline.graph.messages import Stop
from pipeline.job import Job
from pipeline.register.result import Summary
from rig.events import Alarm

_GAPS_SHOWN = 10


def attend(job: Job, triggers: int | None = None) -> Summary:
    """`triggers` is how many there will be, where that is known."""
    tally = job.tally

    def notices() -> Iterator[str]:
        while tally.notices:
            alarm = tally.notices.popleft()
            yield alarm.text if alarm.active else f"Cleared: {alarm.kind.replace('_', ' ')}, {alarm.device}"

    with showing(lambda: _status(job, triggers), notices), _stopping_on_signals(job):
        return job.run(triggers)


def report(job: Job, summary: Summary) -> None:
    """Says how the job went, and fails if it wasn't completed."""
    line = f"{summary.frames_recorded} of {summary.frames_expected} frames"
    line += f" recorded in {job.plan.run}" if job.plan.records else " read"
    if job.plan.result:
        line += f", {summary.frames_analysed} analysed"
        line += f" at {summary.frames_per_s:g} frames/s on {summary.backend}" if summary.frames_analysed else ""
    click.echo(f"{line}.")
    if summary.frames_uncertain:
        click.echo(f"{summary.frames_uncertain} frames could belong to a neighbouring trigger.")
    for label, stretches in (("Gap", summary.gaps), ("Poorly imaged", summary.poorly_imaged)):
        for stretch in stretches[:_GAPS_SHOWN]:
            click.echo(f"{label}: {stretch}")
        if stretches[_GAPS_SHOWN:]:
            click.echo(f"{label}: {len(stretches) - _GAPS_SHOWN} more, which `tunnelrig verify` lists.")
    if job.plan.result:
        click.echo(f"Rows in {job.plan.result}/register.csv: {len(job.tally.rows)}")
    if summary.problems:
        more = f" (and {len(summary.problems) - 1} more)" if summary.problems[1:] else ""
        raise JobError(summary.problems[0] + more)


def _status(job: Job, triggers: int | None) -> str:
    tally, manifest = job.tally, job.tally.manifest
    if not job.supervisor.started:
        return "Starting"
    parts = [manifest.start.notation.write(manifest.metres(tally.count))]
    if job.plan.live:
        parts.append(f"{tally.speed_kmh:.1f} km/h")
    of = f" of {triggers * len(manifest.config.cameras)}" if triggers else ""
    parts.append(f"{tally.recorded}{of} frames")
    if tally.losses:
        parts.append(f"{len(tally.losses)} lost")
    if job.plan.result:
        behind_m = (tally.recorded - tally.analysed) / len(manifest.config.cameras) * manifest.config.trigger.pitch_m
        parts += [f"analysis {behind_m:.0f} m behind" if job.plan.live else f"{tally.analysed} analysed"]
        parts += [f"rows: {len(tally.rows)}"]
    return " | ".join(parts)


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
