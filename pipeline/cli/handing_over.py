"""The commands that make the engineer's files."""

import click

COMMANDS: tuple[click.Command, ...] = ()
