"""The options that say where on the line a live run is."""

from typing import TYPE_CHECKING, Any

import click

from pipeline.cli.options import F

if TYPE_CHECKING:
    from rig.config import RigConfig
    from rig.run.manifest import Manifest

DIRECTIONS = click.Choice(["increasing", "decreasing"], case_sensitive=False)


def options(command: F) -> F:
    command = click.option("--direction", type=DIRECTIONS, required=True)(command)
    text = "Where the cameras are now, such as K12+345."
    return click.option("--start", required=True, metavar="CHAINAGE", help=text)(command)


def manifest(rig: "RigConfig", placing: dict[str, Any]) -> "Manifest":
    """`placing` holds the values of those options."""
    from calibration.chainage import read_chainage
    from rig.run.manifest import Manifest

    return Manifest(rig, "vehicle", read_chainage(placing["start"]), placing["direction"])


def echo(manifest: "Manifest") -> str:
    """What was understood, so that the crew can catch a wrong start or direction."""
    written, metres = manifest.start.notation.write, manifest.start.metres
    ahead = written(metres + manifest.sign * 100)
    return f"From {written(metres)} ({metres:.3f} m), {manifest.direction}: 100 m on is {ahead}."
