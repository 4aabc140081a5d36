"""The file that every calibration adds to."""

from collections.abc import Callable

import click

from pipeline.cli.options import NEW_FILE, F

CALIBRATION = "calibration.toml"


def adding_to(text: str) -> Callable[[F], F]:
    return click.option("--out", type=NEW_FILE, default=CALIBRATION, show_default=True, help=text)
