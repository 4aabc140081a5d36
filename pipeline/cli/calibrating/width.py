"""Calibrates crack width."""

import click

COMMANDS: tuple[click.Command, ...] = ()
