"""The live job on the real vehicle."""

import time
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from pipeline.cli import markers, placing
from pipeline.cli.attending import attend, report
from pipeline.cli.continuing import Continuation
from pipeline.graph.messages import Message, Stop
from pipeline.graph.plan import Devices, Plan
from pipeline.job import Job
from pipeline.preflight.verdict import measured_rates
from rig.config import AnalysisSettings, RigConfig
from rig.disk import recorded_bytes
from rig.events import Marker, Trigger
from rig.picture import read_baseline
from rig.run.legs import Leg, end_leg
from rig.run.locks import held
from rig.run.reader import Run


def drive(
    rig: RigConfig,
    config: Path,
    out: Path,
    length_m: float | None,
    analysis: AnalysisSettings | None,
    continuation: Continuation | None,
    place: dict[str, Any],
    note: str,
) -> None:
    """With no `analysis` it only records. Any `note` is kept at the start of the run."""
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

    if continuation is None:
        manifest = placing.manifest(rig, place)
        _follow(Job(plan, manifest), placing.echo(manifest), length_m, note)
        return
    start = continuation.start(place)
    with held(out / "run"):
        end_leg(Run(out / "run"))
        leg = Leg.after(recorded := Run(out / "run"), start)
        devices = Devices("rig.continued:ContinuedVehicle", msgspec.to_builtins({"config": rig, "leg": leg}))
        plan = replace(plan, devices=devices, leg=leg, earlier_bytes=recorded_bytes(recorded.path))
        job = Job(plan, continuation.manifest, recorded=recorded)
        _follow(job, continuation.understand(place), length_m, note)


def _follow(job: Job, understood: str, length_m: float | None, note: str) -> None:
    listening, from_count, wheel = False, job.plan.leg.count, job.tally.manifest.config.wheel

    def watch(message: Message) -> None:
        nonlocal listening
        # Not before, or a start that fails would leave its reader to take the next one's lines.
        if job.supervisor.started and not listening:
            listening = True
            markers.Keyboard(job).listen()
        if length_m and isinstance(message, Trigger) and message.count - from_count >= wheel.counts(length_m):
            job.supervisor.send(Stop())

    with job:
        click.echo(understood)
        click.echo(markers.HELP)
        job.watchers.append(watch)
        if note:
            job.supervisor.send(Marker(note, from_count, time.monotonic_ns()))
        summary = attend(job)
    report(job, summary)
