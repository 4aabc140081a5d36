"""Calibrates the wheel."""

import click

COMMANDS: tuple[click.Command, ...] = ()
