"""The commands that measure the rig."""

import click

from pipeline.cli.calibrating import optics, wheel, width


@click.group(commands=[*optics.COMMANDS, *wheel.COMMANDS, *width.COMMANDS])
def calibrate() -> None:
    """Measure the lenses, mountings, flashes, wheel and crack gauge."""
