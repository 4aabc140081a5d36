"""The entry point. Commands import what they need when they run, so that `--help` is instant."""

import io
import os
import sys
from typing import NoReturn

import click

from models.image_limits import limit_decoders
from pipeline.cli import calibrating, handing_over, images, model, reprocessing, runs, surveying, vehicle, viewing


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tunnelrig")
def tunnelrig() -> None:
    """Records a tunnel's lining, finds its cracks, and tags them with chainage."""


for module in (runs, vehicle, images, surveying, viewing, handing_over, reprocessing):
    for command in module.COMMANDS:
        tunnelrig.add_command(command)
tunnelrig.add_command(calibrating.calibrate)
tunnelrig.add_command(model.model)


def main() -> NoReturn:
    # Parallel work is by process. Thread pools in each one would only fight over the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    limit_decoders()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal can't show is no failure
    try:
        sys.exit(tunnelrig.main(prog_name="tunnelrig", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "tunnelrig"
        _fail(f"{error.format_message()} See {command} --help.", 2)
    except click.Abort:
        _fail("Interrupted.", 1)
    except Exception as error:
        from pipeline.errors import describe, is_bad_input

        _fail(describe(error), 2 if is_bad_input(error) else 1)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)
