"""Calibrates the lenses, the mountings and the flashes."""

import click

COMMANDS: tuple[click.Command, ...] = ()
