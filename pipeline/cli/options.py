"""Options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rig.config import RigConfig


FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
type Command = Callable[..., Any]
type Decorator = Callable[[Command], Command]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)


class Quantity(click.FloatRange):
    """Click's own range lets "nan" through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


def out(metavar: str, text: str) -> Decorator:
    return click.option("--out", type=NEW_FOLDER, required=True, metavar=metavar, help=text)


def analysis(command: Command) -> Command:
    command = click.option(
        "--backend",
        type=click.Choice(["auto", "cpu", "tensorrt"]),
        help="Where the model runs.  [default: auto, the GPU if the gpu extra is installed]",
    )(command)
    text = "A preset, a shipped model's name, or a model's folder.  [default: live]"
    return click.option("--model", metavar="M", help=text)(command)


config = click.option("--config", type=FILE, metavar="rig.toml", help="The rig.  [default: the reference rig]")
moved_run = click.option("--run", type=FOLDER, metavar="RUN", help="Where the run is, if it has moved.")
codec = click.option(
    "--codec",
    type=click.Choice(["lossless", "raw", "jpeg"]),
    help="How frames are stored.  [default: lossless]",
)
segment_frames = click.option(
    "--segment-frames", type=click.IntRange(min=1), metavar="N", help="Frames in each file.  [default: 200]"
)
mm_per_px = click.option(
    "--mm-per-px", type=Quantity(0.001, 1000), metavar="X", help="The images are flat, at this scale."
)
length = click.option(
    "--length",
    type=Quantity(0.01, 100_000),
    default=7.5,
    show_default=True,
    metavar="M",
    help="Metres of tunnel.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    metavar="N",
    help="Chooses the tunnel.",
)


def overridden[T](settings: T, **options: object) -> T:
    """The settings, with those options that were given."""
    from msgspec.structs import replace

    return replace(settings, **{key: value for key, value in options.items() if value is not None})  # type: ignore[type-var]


def rig_config(path: Path | None, **recording: object) -> RigConfig:
    from rig.config import load_config

    loaded = load_config(path)
    return overridden(loaded, recording=overridden(loaded.recording, **recording))
