"""Records a simulated run with its truth, and compares a register with that."""

from contextlib import closing
from pathlib import Path

import click

from calibration.chainage import Chainage
from pipeline.cli.attending import attend, report
from pipeline.graph.plan import Devices, Plan
from pipeline.job import Job
from pipeline.register.records import Defect
from pipeline.register.result import Result
from pipeline.truth import WIDE_MM, Comparison, Drawn, compare, imaged_truth, write_truth
from rig.config import RigConfig
from rig.run.manifest import Manifest
from sim.lining import Lining
from sim.simulated import planned_triggers

START = Chainage(12300.0)


def simulate_run(config: RigConfig, run: Path, result: Path | None, length_m: float, seed: int) -> None:
    manifest = Manifest(config, "simulated", START)
    triggers = planned_triggers(config, length_m)
    plan = Plan(
        run=str(run),
        devices=Devices("sim.simulated:SimulatedVehicle", {"seed": seed, "length_m": length_m}),
        records=True,
        result=str(result) if result else None,
        analysis=config.analysis,
    )
    with Job(plan, manifest) as job:
        summary = attend(job, len(triggers))
    reach_m = config.tunnel.diameter_m
    defects = Lining(config.tunnel, seed).defects(-reach_m, job.tally.triggers * config.trigger.pitch_m + reach_m)
    drawn = (Drawn(defect.kind, defect.paths, defect.widths_mm) for defect in defects)
    truth = imaged_truth(drawn, manifest, triggers[: job.tally.triggers])
    write_truth(run, truth)
    report(job, summary)
    if result:
        with closing(Result(result)) as stored:
            _print(compare(stored.defects(), truth))


def _print(comparison: Comparison) -> None:
    wide = comparison.at_least(WIDE_MM)
    fine = [crack for crack in comparison.cracks if crack not in wide]
    click.echo(
        f"\nAgainst the simulator's truth (synthetic):\n{'':<24}{'true':>6}{'found':>7}{'as one row':>12}{'missed':>8}"
    )
    for label, cracks in ((f"Cracks {WIDE_MM} mm or wider", wide), ("Finer cracks", fine)):
        found = sum(crack.row.id in comparison.rows for crack in cracks)
        whole = sum(map(comparison.as_one_row, cracks))
        click.echo(f"{label:<24}{len(cracks):>6}{found:>7}{whole:>12}{len(cracks) - found:>8}")
    click.echo(f"False cracks: {len(comparison.false_rows)}")
    for crack in wide:
        if crack.row.id not in comparison.rows:
            click.echo(f"  missed: {_where(crack)}, {crack.row.width_mm} mm wide")
        elif not comparison.as_one_row(crack):
            click.echo(f"  not one row: {_where(crack)}, in {', '.join(comparison.rows[crack.row.id])}")
    for row in comparison.false_rows:
        click.echo(f"  false: {_where(row)}")


def _where(defect: Defect) -> str:
    row = defect.row
    return f"{row.id} at {row.chainage_start}, {row.clock} o'clock, {row.length_mm} mm long"
