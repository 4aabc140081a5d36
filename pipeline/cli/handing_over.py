"""The commands that make the engineer's files."""

from contextlib import closing
from pathlib import Path

import click

from pipeline.cli import options

PICTURES = 2000

_pictures = click.option(
    "--pictures",
    type=click.IntRange(min=0),
    default=PICTURES,
    show_default=True,
    metavar="N",
    help="Only the worst N defects get a picture.",
)


@click.command()
@click.argument("result", type=options.FOLDER)
@click.option("--run", type=options.FOLDER, metavar="RUN", help="Where the run is, if it has moved.")
@_pictures
@click.option("--check", is_flag=True, help="Only check a report, or a copy of one, against its checksums.")
def report(result: Path, run: Path | None, pictures: int, check: bool) -> int:
    """Write the hand-over files into RESULT/report.

    They are report.pdf, register.xlsx, register.csv, map.dxf and their checksums.
    """
    folder = result / "report"
    if check:
        return _check(folder if folder.is_dir() else result)

    from pipeline.cli.progress import counting
    from pipeline.handover.dossier import Dossier, percent
    from pipeline.handover.photographs import shot_list
    from pipeline.handover.report import write_report
    from pipeline.register.result import Result

    with closing(Result.open(result, run)) as stored:
        dossier = Dossier(stored)
        with counting("Writing the report:", len(shot_list(dossier, pictures)), "pictures") as advance:
            warnings = write_report(folder, dossier, pictures, advance)
    shown = dossier.coverage
    click.echo(f"{dossier.stretch}: {len(dossier.defects)} defects, {len(dossier.severe)} of them severe.")
    click.echo(f"{percent(shown.good_share)} of the lining was imaged well.")
    for rerun in shown.reruns:
        click.echo(f"Run again: {rerun.chainage_start} to {rerun.chainage_end} ({'; '.join(rerun.reasons)})")
    for line in dossier.cautions + warnings:
        click.echo(f"Note: {line}")
    click.echo(f"The hand-over is in {folder}. Start with report.pdf.")
    return 0


def _check(folder: Path) -> int:
    from pipeline.handover.checksums import check

    faults = check(folder)
    for name, fault in faults.items():
        click.echo(f"{name}: {fault or 'whole'}")
    if any(faults.values()):
        click.echo(f"{folder} is not as it was written. Copy it again.")
    return int(any(faults.values()))


COMMANDS: tuple[click.Command, ...] = (report,)
