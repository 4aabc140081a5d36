"""The commands for chainage, and for correcting a result's positions."""

import click

COMMANDS: tuple[click.Command, ...] = ()
