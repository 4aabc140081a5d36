"""The file that every calibration adds to."""

import click

from pipeline.cli.options import NEW_FILE, Decorator

CALIBRATION = "calibration.toml"


def adding_to(text: str) -> Decorator:
    return click.option("--out", type=NEW_FILE, default=CALIBRATION, show_default=True, help=text)
