"""The commands for chainage, and for correcting a result's positions."""

from pathlib import Path
from typing import Any

import click

from pipeline.cli import options, placing


# A chainage before the origin begins with a minus sign.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("a")
@click.argument("b", required=False)
@placing.line
def chainage(a: str, b: str | None, line: Path | None) -> None:
    """Print A in metres, or the distance along the track from A to B.

    The distance is negative if B comes before A.
    """
    from calibration.chainage import names_a_track, read_chainage
    from calibration.errors import InputError
    from calibration.line import load_line

    notation = load_line(line).notation
    start, end = (read_chainage(text, line=notation) for text in (a, a if b is None else b))
    one, other = sorted((start.notation.prefix, end.notation.prefix), key=len)
    if names_a_track(one) and not other.endswith(one):
        raise InputError(f"{a} and {b} are on different tracks or design stages. Give a --line that joins them.")
    click.echo(f"{round(end.metres - (0 if b is None else start.metres), 3) + 0:.3f}")


@click.command()
@click.argument("result", type=options.FOLDER)
@click.option("--start", metavar="CHAINAGE", help="Where the run really started.")
@click.option("--direction", type=placing.DIRECTIONS, help="Which way it really went.")
@click.option("--wheel", type=options.Quantity(10, 5000), metavar="MM", help="The wheel's diameter.")
@click.option(
    "--markers", type=options.FILE, metavar="markers.csv", help="Surveyed points. It replaces an earlier list."
)
@click.option("--calibration", type=options.FILE, metavar="calibration.toml", help="What `calibrate` has measured.")
@placing.describing
@click.option("--ring-pitch", type=options.Quantity(0.3, 20), metavar="M", help="The rings' mean pitch, as built.")
@click.option("--reset", is_flag=True, help="First forget every earlier correction. Reviews are kept.")
@options.moved_run
def relocate(result: Path, run: Path | None, **given: Any) -> None:
    """Correct a result's positions, without running a model.

    Corrections add to earlier ones, and outlast a new replay into the result. The run isn't changed.
    """
    from pipeline.cli.relocating import relocate_result

    relocate_result(result, run, given)


COMMANDS: tuple[click.Command, ...] = (chainage, relocate)
