"""Records a simulated run with its truth, and compares a register with that."""

import math
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import msgspec
import numpy as np
from msgspec.structs import replace

from calibration.chainage import Chainage, Notation, read_chainage
from calibration.errors import InputError
from calibration.line import Rings, load_line
from calibration.settings import convert, read_toml
from pipeline.cli.attending import attend, report
from pipeline.graph.plan import Devices, Plan
from pipeline.job import Job
from pipeline.register.records import Defect
from pipeline.register.result import Result
from pipeline.track.correcting import described
from pipeline.track.numbering import ENTERED_M
from pipeline.truth import WIDE_MM, Comparison, Drawn, compare, imaged_truth, write_truth
from rig.config import RigConfig, load_config
from rig.events import Marker, Trigger
from rig.run.manifest import Manifest
from sim.journey import Course, Journey
from sim.lining import Lining
from sim.simulated import ORIGIN_M, ORIGIN_RING, Simulation

_LINE = "{:<24}{:>6}{:>7}{:>12}{:>8}"


def simulate_run(config: RigConfig, run: Path, result: Path | None, given: dict[str, Any]) -> None:
    """`given` holds the values of the simulator's options."""
    true_rig, journey = _true_rig(given["true_config"], config), _journey(given["journey"], config)
    simulation = Simulation(given["seed"], given["length"], true_rig, journey)
    manifest = _manifest(config, given)
    course = simulation.course(manifest)
    plan = Plan(
        run=str(run),
        devices=Devices("sim.simulated:SimulatedVehicle", {"simulation": msgspec.to_builtins(simulation)}),
        records=True,
        result=str(result) if result else None,
        analysis=config.analysis,
    )
    with Job(plan, manifest) as job:
        for marker in _markers(simulation, manifest, course):
            job.supervisor.send(marker)
        summary = attend(job, len(course.triggers))
    truth = _truth(simulation, manifest, simulation.alongs_m(manifest, course)[: job.tally.triggers])
    write_truth(run, truth)
    report(job, summary)
    if result:
        with closing(Result(result)) as stored:
            _print(compare(stored.defects(), truth))


def _manifest(config: RigConfig, given: dict[str, Any]) -> Manifest:
    """Unless it is told where to start, a decreasing run comes back over the stretch of an increasing one."""
    pitch_m = config.trigger.pitch_m
    last_m = pitch_m * (math.ceil(round(given["length"] / pitch_m, 6)) - 1)
    line = load_line(given["line"]).notation
    usual = Chainage(ORIGIN_M + (last_m if given["direction"] == "decreasing" else 0), line or Notation())
    start = read_chainage(given["start"], line=line) if given["start"] else usual
    manifest = described(Manifest(config, "simulated", start, given["direction"]), given)
    # The crew reads the number off the ring that the cameras enter. If they can't tell which, they say where.
    ring_m = config.tunnel.ring_m
    rings = (start.metres + manifest.sign * ENTERED_M - ORIGIN_M) / ring_m
    middle = start.notation.write(ORIGIN_M + (math.floor(rings) + 0.5) * ring_m)
    at = None if abs(math.remainder(rings, 1)) * ring_m > 0.8 * ENTERED_M else middle
    known = Rings(ORIGIN_RING + math.floor(rings), at, "increasing", manifest.rings.pitch_m)
    return replace(manifest, rings=known)


def _true_rig(path: Path | None, config: RigConfig) -> RigConfig:
    true_rig = load_config(path) if path else config
    sizes = [[(camera.width, camera.height) for camera in rig.cameras] for rig in (true_rig, config)]
    if sizes[0] != sizes[1]:
        raise InputError(f"{path}: its cameras differ from the rig's in number or size. Start from a copy of the rig.")
    return true_rig


def _journey(path: Path | None, config: RigConfig) -> Journey:
    journey = convert(read_toml(path), Journey, path) if path else Journey()
    names = [camera.name for camera in config.cameras]
    if unknown := [gap.camera for gap in journey.gaps if gap.camera not in names]:
        raise InputError(f"{path}: the rig has no camera {unknown[0]!r}. Use one of {', '.join(names)}.")
    return journey


def _markers(simulation: Simulation, manifest: Manifest, course: Course) -> list[Marker]:
    """As the crew would type them, having halted a little short of each marker or a little past it."""
    errors_m = np.random.default_rng(simulation.seed).normal(0, simulation.journey.marker_error_m, len(course.halts))
    return [
        Marker(
            manifest.start.notation.write(manifest.start.metres + manifest.sign * halt.ahead_m),
            round(halt.count + error_m / simulation.true_rig.wheel.m_per_count),
            round(halt.time_s * 1e9),
        )
        for halt, error_m in zip(course.halts, errors_m.tolist(), strict=True)
    ]


def _truth(simulation: Simulation, manifest: Manifest, alongs_m: list[float]) -> list[Defect]:
    """In true positions, as a rig with no error in its wheel would log them, going up the line from the origin."""
    rig = simulation.on_track(manifest)
    rig = replace(rig, wheel=replace(rig.wheel, counts_per_turn=2**24))
    exact = replace(manifest, config=rig, start=replace(manifest.start, metres=ORIGIN_M), direction="increasing")
    reach_m = rig.tunnel.diameter_m
    lining = Lining(rig.tunnel, simulation.seed)
    defects = lining.defects(min(alongs_m, default=0) - reach_m, max(alongs_m, default=0) + reach_m)
    drawn = (Drawn(defect.kind, defect.paths, defect.widths_mm) for defect in defects)
    triggers = [Trigger(number, rig.wheel.counts(along_m), 0) for number, along_m in enumerate(alongs_m)]
    truth = []
    for defect in imaged_truth(drawn, exact, triggers):
        middle_m = (defect.row.chainage_start_m + defect.row.chainage_end_m) / 2
        ring = ORIGIN_RING + math.floor((middle_m - ORIGIN_M) / rig.tunnel.ring_m)
        truth.append(replace(defect, row=replace(defect.row, ring=ring)))
    return truth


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
    if accuracy := comparison.accuracy():
        click.echo(str(accuracy))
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
