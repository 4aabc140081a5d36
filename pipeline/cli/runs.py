"""The commands that make, check and replay runs."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import click

from pipeline.cli import options, placing, serving


def _simulator_options(command: options.Command) -> options.Command:
    start = "Where in the tunnel to start.  [default: K12+300, or the far end if decreasing]"
    true_rig = "Render with this rig's lenses, mountings and wheel, while the run holds those of --config."
    journey = "Slip, reversals, markers and camera gaps."
    for option in (
        click.option("--journey", type=options.FILE, metavar="FILE", help=journey),
        click.option("--true-config", type=options.FILE, metavar="FILE", help=true_rig),
        click.option("--direction", type=placing.DIRECTIONS, default="increasing", show_default=True),
        click.option("--start", metavar="CHAINAGE", help=start),
        placing.grades,
        placing.line,
        options.seed,
        options.length,
    ):
        command = option(command)
    return command


@click.command()
@click.option("--out", type=options.NEW_FOLDER, metavar="DIR", help="[default: demo, or demo-2 and so on]")
@_simulator_options
@options.config
@options.analysis
@serving.options
def demo(out: Path | None, config: Path | None, model: str | None, backend: str | None, **given: Any) -> None:
    """Simulate a run, analyse it live, and compare with the truth.

    The run goes into DIR/run and the register into DIR/result.
    """
    from pipeline.cli.simulating import simulate_run

    names = (Path("demo" if number == 1 else f"demo-{number}") for number in count(1))
    out = out or next(name for name in names if not name.exists())
    rig = options.rig_config(config)
    rig = options.overridden(rig, analysis=options.overridden(rig.analysis, model=model, backend=backend))
    simulate_run(rig, out / "run", out / "result", given)


@click.command()
@options.out("RUN", "The new run.")
@_simulator_options
@options.config
@options.codec
@options.segment_frames
def simulate(out: Path, config: Path | None, codec: str | None, segment_frames: int | None, **given: Any) -> None:
    """Record a synthetic run, with RUN/truth.csv."""
    from pipeline.cli.simulating import simulate_run

    simulate_run(options.rig_config(config, codec=codec, segment_frames=segment_frames), out, None, given)


@click.command()
@click.argument("run", type=options.FOLDER)
@options.out("RESULT", "The result's folder.")
@click.option("--speed", type=options.Quantity(0.01, 1000), metavar="KMH", help="[default: as fast as it can]")
@options.analysis
@placing.describing
@serving.options
def replay(run: Path, out: Path, speed: float | None, model: str | None, backend: str | None, **given: Any) -> None:
    """Analyse a recorded run, skipping no frame.

    An earlier result of the same run keeps its corrections and reviews. An unfinished one is resumed.
    """
    from pipeline.graph.forking import start_fork_server

    start_fork_server(factory := "sim.replay:ReplayedVehicle")  # it imports on one core while we do on another

    from pipeline.cli.attending import attend, report
    from pipeline.cli.wording import damage_warning
    from pipeline.graph.plan import Devices, Plan
    from pipeline.job import Job
    from pipeline.track.correcting import corrected
    from rig.config import AnalysisSettings
    from rig.run.checks import open_run
    from rig.run.verify import first_damage

    recorded = open_run(run)
    triggers = recorded.triggers()
    plan = Plan(
        run=str(run),
        devices=Devices(factory, {"triggers": len(triggers), "speed_kmh": speed}),
        records=False,
        paced=speed is not None,
        result=str(out),
        # The vehicle's own choice of model and runtime may not suit this machine.
        analysis=options.overridden(AnalysisSettings(), model=model, backend=backend),
    )
    correct = partial(corrected, given=given) if any(given.values()) else None
    with Job(plan, recorded.manifest, correct, recorded) as job:
        job.tally.flaws += recorded.flaws()
        summary = attend(job, len(triggers))
    report(job, summary)
    if damage := first_damage(recorded, triggers, summary.gaps):
        click.echo(damage_warning(run, damage), err=True)


@click.command()
@click.argument("run", type=options.FOLDER)
def verify(run: Path) -> int:
    """Check a run's checksums and frame account."""
    from pipeline.cli.progress import counting
    from rig.run import verify as checks
    from rig.run.checks import open_run
    from rig.run.legs import breaks

    recorded = open_run(run)
    triggers = recorded.triggers()
    expected = len(triggers) * len(recorded.cameras)
    with counting("Checked", expected, "frames") as advance:
        verdict = checks.verify(recorded, advance)
    lost = sum(gap.frames for gap in verdict.gaps)
    account = f"{verdict.frames_whole} frames whole + {lost} lost while recording"
    if harmed := expected - verdict.frames_whole - lost:
        account += f" + {harmed} damaged or missing"
    click.echo(f"{verdict.triggers} triggers × {len(recorded.cameras)} cameras = {account}")
    if verdict.frames_uncertain:
        click.echo(f"{verdict.frames_uncertain} frames could belong to a neighbouring trigger.")
    for label, items in (
        ("Break", breaks(recorded, triggers)),
        ("Gap", verdict.gaps),
        ("Poorly imaged", verdict.poorly_imaged),
        ("Damage", verdict.damage),
    ):
        for item in items:
            click.echo(f"{label}: {item}")
    if verdict.damage:
        click.echo(f"{run} is damaged. Copy it again if there is another copy; `replay` uses every whole frame.")
        return 1
    click.echo(f"{run} is intact.")
    return 0


COMMANDS = (demo, simulate, replay, verify)
