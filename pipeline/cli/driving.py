"""The live job on the real vehicle."""

import time
from pathlib import Path
from typing import Any

import click

from pipeline.cli import markers, placing
from pipeline.cli.attending import attend, report
from pipeline.graph.messages import Message, Stop
from pipeline.graph.plan import Devices, Plan
from pipeline.job import Job
from pipeline.preflight.verdict import measured_rates
from rig.config import AnalysisSettings, RigConfig
from rig.events import Marker, Trigger
from rig.picture import read_baseline


def drive(
    rig: RigConfig,
    config: Path,
    out: Path,
    length_m: float | None,
    analysis: AnalysisSettings | None,
    place: dict[str, Any],
    note: str,
) -> None:
    """With no `analysis` it only records. Any `note` is kept at the start of the run."""
    manifest, listening = placing.manifest(rig, place), False
    plan = Plan(
        run=str(out / "run"),
        devices=Devices("rig.vehicle:RealVehicle"),
        records=True,
        live=True,
        result=str(out / "result") if analysis else None,
        analysis=analysis or rig.analysis,
        rates=measured_rates(config),
        baseline=read_baseline(config),
    )

    def watch(message: Message) -> None:
        nonlocal listening
        # Not before, or a start that fails would leave its reader to take the next one's lines.
        if job.supervisor.started and not listening:
            listening = True
            markers.Keyboard(job).listen()
        if length_m and isinstance(message, Trigger) and message.count >= rig.wheel.counts(length_m):
            job.supervisor.send(Stop())

    with Job(plan, manifest) as job:
        click.echo(placing.echo(manifest))
        click.echo(markers.HELP)
        job.watchers.append(watch)
        if note:
            job.supervisor.send(Marker(note, 0, time.monotonic_ns()))
        summary = attend(job)
    report(job, summary)
