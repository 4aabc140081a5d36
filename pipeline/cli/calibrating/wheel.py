"""Calibrates the wheel."""

from pathlib import Path

import click

from pipeline.cli import options
from pipeline.cli.calibrating.output import adding_to


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path), metavar="RESULT|RUN|distances.csv")
@adding_to("The calibration to add to.")
@click.option("--config", type=options.FILE, metavar="rig.toml", help="The rig that the distances were rolled with.")
@options.moved_run
def wheel(source: Path, out: Path, config: Path | None, run: Path | None) -> None:
    """Measure the wheel from known distances.

    They lie between a run's markers, or are listed. distances.csv has the column distance_m, and either
    counts or wheel_m.
    """
    from pipeline.calibrating.wheel import calibrate_wheel
    from pipeline.calibrating.wheel_distances import from_list, from_run

    if config and source.is_dir():
        raise click.UsageError("A run holds its own rig, so --config goes only with a list of distances.")
    distances = from_run(source, run) if source.is_dir() else from_list(source, options.rig_config(config).wheel)
    click.echo("\n".join(calibrate_wheel(distances, out)))


COMMANDS: tuple[click.Command, ...] = (wheel,)
