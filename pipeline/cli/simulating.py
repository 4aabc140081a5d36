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

_LINE = "{:<24}{:>6}{:>7}{:>12}{:>8}"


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
    cracks = comparison.of_kind("crack")
    wide = [crack for crack in cracks if (crack.row.width_mm or 0) >= WIDE_MM]
    groups = {
        f"Cracks {WIDE_MM} mm or wider": wide,
        "Finer cracks": [crack for crack in cracks if (crack.row.width_mm or 0) < WIDE_MM],
        "Seepage": comparison.of_kind("seepage"),
        "Spalling": comparison.of_kind("spalling"),
    }
    click.echo("\nAgainst the simulator's truth (synthetic):")
    click.echo(_LINE.format("", "true", "found", "as one row", "missed"))
    for label, true in groups.items():
        found = sum(defect.row.id in comparison.rows for defect in true)
        click.echo(_LINE.format(label, len(true), found, sum(map(comparison.as_one_row, true)), len(true) - found))
    false_cracks = sum(defect.row.kind == "crack" for defect in comparison.false_rows)
    click.echo(f"False cracks: {false_cracks}. False seepage or spalling: {len(comparison.false_rows) - false_cracks}.")
    for crack in wide:
        if crack.row.id not in comparison.rows:
            click.echo(f"  missed: {_where(crack)}, {crack.row.width_mm} mm wide")
        elif not comparison.as_one_row(crack):
            click.echo(f"  not one row: {_where(crack)}, in {', '.join(comparison.rows[crack.row.id])}")
    for defect in comparison.false_rows:
        click.echo(f"  false {defect.row.kind}: {_where(defect)}")


def _where(defect: Defect) -> str:
    row = defect.row
    return f"{row.id} at {row.chainage_start}, {row.clock} o'clock, {row.length_mm} mm long"
