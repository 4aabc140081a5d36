"""The command that opens a result in the console."""

import click

COMMANDS: tuple[click.Command, ...] = ()
