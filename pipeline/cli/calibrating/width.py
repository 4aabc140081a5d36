"""Calibrates crack width."""

from pathlib import Path

import click

from pipeline.cli.calibrating.output import adding_to
from pipeline.cli.options import NEW_FILE


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[RUN | PHOTO...]")
@click.option("--card", type=NEW_FILE, metavar="card.pdf", help="Only write the card, for printing.")
@click.option("--camera", "cameras", multiple=True, metavar="NAME", help="Whose photos they are, or which of a run's.")
@adding_to("The calibration to add to.")
def width(paths: tuple[Path, ...], card: Path | None, cameras: tuple[str, ...], out: Path) -> None:
    """Measure each camera's crack gauge from a printed card.

    Give a short run, or photos, that show the card.
    """
    from pipeline.calibrating.lens import list_photos
    from pipeline.calibrating.source import Source
    from pipeline.calibrating.width import calibrate_width, frames_of, photos_of, search
    from pipeline.calibrating.width_card import write_card
    from pipeline.cli.progress import counting
    from rig.run.manifest import FILE

    if bool(card) == bool(paths):
        raise click.UsageError("Give either --card card.pdf, to print the card, or a run or photos that show it.")
    if card:
        if card.suffix.lower() != ".pdf":
            raise click.UsageError(f"The card is a PDF, which {card} isn't. Give --card a name such as card.pdf.")
        write_card(card)
        click.echo(f"Wrote {card}. Print it on matt paper at 100%, and check the line at its foot with a ruler.")
        return
    if len(paths) == 1 and (paths[0] / FILE).is_file():
        source = Source(paths[0], None, out)
        candidates = frames_of(source, cameras)
        cameras = cameras or tuple(camera.name for camera in source.config.cameras)
    elif cameras:
        candidates = photos_of(list_photos(paths))
    else:
        raise click.UsageError("Photos need --camera, to say whose they are.")
    with counting("Searched", len(candidates), "pictures") as done:
        found = search(candidates, done)
    click.echo("\n".join(calibrate_width(found, cameras, out)))


COMMANDS: tuple[click.Command, ...] = (width,)
