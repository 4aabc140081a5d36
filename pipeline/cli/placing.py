"""The options that say where on the line a run is, and how the line is described."""

from typing import TYPE_CHECKING, Any

import click

from pipeline.cli.options import FILE, Command

if TYPE_CHECKING:
    from rig.config import RigConfig
    from rig.run.manifest import Manifest

DIRECTIONS = click.Choice(["increasing", "decreasing"], case_sensitive=False)

line = click.option("--line", type=FILE, metavar="line.toml", help="The line's notation and chainage equations.")
grades = click.option("--grades", type=FILE, metavar="grades.toml", help="The owner's grades.  [default: generic ones]")


def describing(command: Command) -> Command:
    """--line, --ring, --ring-numbers and --grades."""
    text = "How ring numbers go as chainage increases.  [default: increasing]"
    command = click.option("--ring-numbers", type=DIRECTIONS, help=text)(grades(command))
    text = "The ring that the run starts in, or the one that holds that chainage."
    return line(click.option("--ring", metavar="N[@CHAINAGE]", help=text)(command))


def options(command: Command) -> Command:
    command = click.option("--direction", type=DIRECTIONS, required=True)(describing(command))
    text = "Where the cameras are now, such as K12+345."
    return click.option("--start", required=True, metavar="CHAINAGE", help=text)(command)


def manifest(rig: RigConfig, placing: dict[str, Any]) -> Manifest:
    """`placing` holds the values of those options."""
    from calibration.chainage import read_chainage
    from calibration.line import load_line
    from pipeline.track.correcting import described
    from rig.run.manifest import Manifest

    start = read_chainage(placing["start"], line=load_line(placing.get("line")).notation)
    return described(Manifest(rig, "vehicle", start, placing["direction"]), placing)


def echo(manifest: Manifest) -> str:
    """What was understood, so that the crew can catch a wrong start or direction."""
    written, metres, rings = manifest.start.notation.write, manifest.start.metres, manifest.rings
    ahead = written(metres + manifest.sign * 100)
    text = f"From {written(metres)} ({metres:.3f} m), {manifest.direction}: 100 m on is {ahead}."
    if rings.number is None:
        return text
    going = "up" if rings.numbers == manifest.direction else "down"
    return f"{text} Ring {rings.number} is at {rings.at or 'the start'}, and the numbers go {going} as you travel."
