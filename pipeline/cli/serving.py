"""The live console's options, which `run`, `replay` and `demo` share."""

from pipeline.cli.options import F


def options(command: F) -> F:
    """The values are kept in Click's context, so the commands don't take them."""
    return command
