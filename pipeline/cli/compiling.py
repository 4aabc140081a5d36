"""The command that builds TensorRT engines."""

import click

COMMANDS: tuple[click.Command, ...] = ()
