"""The commands that make the engineer's files."""

from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli import options

if TYPE_CHECKING:
    from pipeline.handover.dossier import Dossier


def _pictures(default: int) -> options.Decorator:
    text = "Only the worst N defects get pictures."
    return click.option(
        "--pictures", type=click.IntRange(min=0), default=default, show_default=True, metavar="N", help=text
    )


@click.command()
@click.argument("result", type=options.FOLDER)
@options.moved_run
@_pictures(2000)
@click.option("--check", is_flag=True, help="Only check a report, or a copy of one, against its checksums.")
def report(result: Path, run: Path | None, pictures: int, check: bool) -> int:
    """Write the hand-over files into RESULT/report.

    They are report.pdf, register.xlsx, two CSV files, map.dxf, coverage.json and their checksums.
    """
    folder = result / "report"
    if check:
        return _check(folder if folder.is_dir() else result)

    from pipeline.cli.progress import counting
    from pipeline.cli.wording import coverage_lines
    from pipeline.handover.dossier import Dossier
    from pipeline.handover.photographs import shot_list
    from pipeline.handover.report import write_report
    from pipeline.register.result import Result

    with closing(Result.open(result, run)) as stored:
        dossier = Dossier(stored)
        with counting("Writing the report:", len(shot_list(dossier, pictures)), "pictures") as advance:
            warnings = write_report(folder, dossier, pictures, advance)
    click.echo(f"{dossier.stretch}: {len(dossier.defects)} defects, {len(dossier.severe)} of them severe.")
    for line in coverage_lines(dossier.coverage):
        click.echo(line)
    for line in dossier.cautions + warnings:
        if line not in dossier.coverage.remarks:
            click.echo(f"Note: {line}")
    click.echo(f"The hand-over is in {folder}. Start with report.pdf.")
    return 0


@click.command()
@click.argument("old", type=options.FOLDER)
@click.argument("new", type=options.FOLDER)
@options.out("DIR", "The folder for changes.xlsx, changes.csv and comparison.json.")
@click.option(
    "--run",
    "runs",
    type=options.FOLDER,
    multiple=True,
    metavar="RUN",
    help="Where a run is, if it has moved. Give it twice for both.",
)
@click.option(
    "--shift",
    type=options.Quantity(-1e8, 1e8),
    default=0.0,
    metavar="M",
    help="Roughly what to add to OLD's chainage, if it is over 50 m out.",
)
@_pictures(1000)
def compare(old: Path, new: Path, out: Path, runs: tuple[Path, ...], shift: float, pictures: int) -> None:
    """Find what has changed between two results.

    Each defect is classed as new, grown, unchanged, not found or not imaged.
    """
    from calibration.errors import InputError
    from pipeline.cli.progress import counting
    from pipeline.comparing.changes import Comparison
    from pipeline.comparing.files import CLASSES, write_changes

    if (out / "report.pdf").exists() or (out / "manifest.json").exists():
        raise InputError(f"{out} holds a report or a run. Choose another --out.")
    dossiers = _dossiers((old, new), runs)
    comparison = Comparison(dossiers[0], dossiers[1], shift)
    with counting("Compared", len(comparison.pairings), "defects") as advance:
        changes = []
        for pairing in comparison.pairings:
            changes.append(comparison.change(pairing))
            advance()
        outcome = write_changes(out, comparison, changes, pictures)
    click.echo(f"The old survey was moved by {outcome.shift}.")
    for name, count in outcome.counts.items():
        click.echo(f"{count:>7} {name:<11} {CLASSES[name][1]}")
    for caution in outcome.cautions:
        click.echo(f"Note: {caution}")
    click.echo(f"The changes are in {out / 'changes.xlsx'}.")


def _dossiers(folders: tuple[Path, Path], runs: tuple[Path, ...]) -> list[Dossier]:
    """Each result takes whichever of `runs` is its own, and remembers it."""
    from calibration.errors import InputError
    from pipeline.handover.dossier import Dossier
    from pipeline.register.result import Result
    from rig.run.manifest import read_manifest

    moved, dossiers = {read_manifest(run).id: run for run in runs}, []
    for folder in folders:
        for run in runs:
            with suppress(InputError):  # it is the other result's
                Result.open(folder, run).close()
        with closing(Result.open(folder)) as stored:
            dossiers.append(Dossier(stored))
    if strangers := moved.keys() - {each.survey.manifest.id for each in dossiers}:
        raise InputError(f"{moved[strangers.pop()]} is the run of neither result. Check --run.")
    return dossiers


def _check(folder: Path) -> int:
    from pipeline.handover.checksums import check

    faults = check(folder)
    for name, fault in faults.items():
        click.echo(f"{name}: {fault or 'whole'}")
    if any(faults.values()):
        click.echo(f"{folder} is not as it was written. Copy it again.")
    return int(any(faults.values()))


COMMANDS: tuple[click.Command, ...] = (report, compare)
