"""Calibrates the lenses, the mountings and the flashes."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import click

from pipeline.cli.calibrating.output import CALIBRATION, adding_to
from pipeline.cli.options import FILE, FOLDER, NEW_FILE, Command, Quantity


def _size(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,3})\s*[xX×*,]\s*(\d{1,3})\s*", unicodedata.normalize("NFKC", text))
    if not match or min(size := (int(match[1]), int(match[2]))) < 3:
        raise click.BadParameter(f"{text!r} is not a size such as 9x6, with at least 3 each way.")
    return size


def _from_run(command: Command) -> Command:
    text = "The rig, if it has been corrected since the run.  [default: the run's own]"
    command = click.option("--config", type=FILE, metavar="rig.toml", help=text)(command)
    command = adding_to("The calibration to start from, and to add to.")(command)
    return click.argument("run", type=FOLDER)(command)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path), metavar="FOLDER...")
@click.option("--board", required=True, callback=_size, metavar="9x6", help="Inner corners or, for ChArUco, squares.")
@click.option("--square-mm", type=Quantity(0.1, 10_000), required=True, metavar="X", help="The side of a square.")
@click.option("--charuco", metavar="DICTIONARY", help="The board is ChArUco, with markers such as 4X4_50.")
@click.option("--marker-mm", type=Quantity(0.1, 10_000), metavar="X", help="The side of a ChArUco marker.")
@click.option("--out", type=NEW_FILE, required=True, help="The lens, as OpenCV YAML.")
@click.option("--camera", "cameras", multiple=True, metavar="NAME", help="Name it as this camera's in the calibration.")
@click.option("--calibration", type=NEW_FILE, help=f"The file for --camera.  [default: {CALIBRATION}]")
def lens(
    paths: tuple[Path, ...],
    board: tuple[int, int],
    square_mm: float,
    charuco: str | None,
    marker_mm: float | None,
    out: Path,
    cameras: tuple[str, ...],
    calibration: Path | None,
) -> None:
    """Measure a lens from photos of a chessboard or ChArUco board.

    Give a folder of them, or single files.
    """
    from calibration.fitting.boards import Charuco, Chessboard
    from pipeline.calibrating.lens import calibrate_lens, list_photos, search
    from pipeline.cli.progress import counting
    from rig.calibration_file import Calibration, update_calibration

    if bool(charuco) != bool(marker_mm):
        raise click.UsageError("A ChArUco board needs both --charuco and --marker-mm.")
    if calibration and not cameras:
        raise click.UsageError("--calibration needs --camera, to say whose lens this is.")
    if out.suffix.lower() == ".toml" or (out.exists() and out.suffix.lower() not in (".yml", ".yaml")):
        raise click.UsageError(f"{out} can't be the lens file. Give --out a name such as cam1.yml.")
    pattern = Charuco(*board, square_mm, marker_mm, charuco) if charuco and marker_mm else Chessboard(*board, square_mm)
    photos = list_photos(paths)
    with counting("Searched", len(photos), "photos") as done:
        album = search(photos, pattern, done)
    _echo(calibrate_lens(album, out))
    if cameras:
        calibration = calibration or Path(CALIBRATION)
        name = os.path.relpath(out.resolve(), calibration.parent.resolve())
        update_calibration(calibration, Calibration(cameras={camera: {"lens": name} for camera in cameras}))
        click.echo(f"{calibration} names it as the lens of {', '.join(cameras)}. Calibrate the mounting next.")
    else:
        click.echo(f'Name it in that camera\'s table of rig.toml, as lens = "{out.name}".')


@click.command()
@_from_run
@click.option(
    "--triggers", type=click.IntRange(4, 200), default=24, show_default=True, metavar="N", help="The most to use."
)
@click.option(
    "--scale",
    type=click.Choice(["rings", "wheel"]),
    default="rings",
    show_default=True,
    help="The known length: tunnel.ring_m, or a calibrated wheel.",
)
@click.option(
    "--shift-mm",
    type=Quantity(-500, 500),
    nargs=2,
    metavar="ALONG ROUND",
    help="Where a surveyed mark lies, less where this calibration puts it.",
)
def mounting(
    run: Path, out: Path, config: Path | None, triggers: int, scale: str, shift_mm: tuple[float, float] | None
) -> None:
    """Measure each camera's pose from an ordinary run.

    It goes by the overlaps and the ring joints.
    """
    from pipeline.calibrating.mounting import calibrate_mounting
    from pipeline.calibrating.source import Source
    from pipeline.cli.progress import showing

    with showing(lambda: "Matching the overlaps"):
        lines = list(calibrate_mounting(Source(run, config, out), triggers, scale == "rings", shift_mm))
    _echo(lines)


@click.command()
@_from_run
@click.option(
    "--frames",
    type=click.IntRange(8, 1000),
    default=60,
    show_default=True,
    metavar="N",
    help="The most to use, for each camera.",
)
def flat(run: Path, out: Path, config: Path | None, frames: int) -> None:
    """Measure each flash's fall-off from an ordinary run."""
    from pipeline.calibrating.flat import calibrate_flat, fit_cameras, spread_frames
    from pipeline.calibrating.source import Source
    from pipeline.cli.progress import counting

    source = Source(run, config, out)
    with counting("Fitted", len(source.frames), "cameras") as done:
        fits = fit_cameras(source, spread_frames(source, frames), done)
    _echo(calibrate_flat(source, fits))


def _echo(lines: Iterable[str]) -> None:
    """The files are written before the first line, so a closed pipe loses nothing."""
    click.echo("\n".join(lines))


COMMANDS: tuple[click.Command, ...] = (lens, mounting, flat)
