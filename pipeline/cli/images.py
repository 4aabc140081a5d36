"""The command for loose images."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli import options, placing

if TYPE_CHECKING:
    from models.runtimes.choice import Backend


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@options.out("DIR", "Gets a mask for each image, and detections.json.")
@options.mm_per_px
@click.option(
    "--darkness",
    type=options.Quantity(0.01, 1),
    metavar="X",
    help="The share of the light that a crack takes away, for widths.  [default: 0.8]",
)
@click.option(
    "--blur-px", type=options.Quantity(0.01, 10), metavar="X", help="The images' blur, for widths.  [default: 0.6]"
)
@placing.grades
@options.analysis
def detect(
    paths: tuple[Path, ...],
    out: Path,
    mm_per_px: float | None,
    darkness: float | None,
    blur_px: float | None,
    grades: Path | None,
    model: str | None,
    backend: "Backend | None",
) -> int:
    """Find cracks in images, or in folders of them."""
    from calibration.gauge import Gauge
    from calibration.grades import Grades, load_grades
    from models.presets import load_preset
    from pipeline import loose
    from pipeline.cli.progress import counting
    from pipeline.machine import reuse_large_buffers

    if not mm_per_px and (darkness or blur_px or grades):
        raise click.UsageError("Widths and grades need the images' scale. Give --mm-per-px too.")
    gauge = options.overridden(Gauge(), darkness=darkness, blur_px=blur_px)
    profile = load_grades(grades) if grades else Grades()
    reuse_large_buffers()
    masks = loose.gather(paths, out)
    detector = loose.LooseDetector(load_preset(model or "live"), backend or "auto", mm_per_px, gauge, profile)
    with counting("Analysed", len(masks), "images") as advance:
        detections = detector.detect(masks, out, advance)
    for warning in detector.warnings:
        click.echo(f"Warning: {warning}", err=True)
    for image, mask in masks.items():
        if mask.stem != image.stem:
            click.echo(f"Another image has the stem of {image}, so its mask is {mask.name}.")
    click.echo(
        f"Images analysed: {len(masks) - len(detector.unreadable)}. Detections in {out / loose.FILE}: {len(detections)}"
    )
    for error in sorted(detector.unreadable):
        click.echo(f"Error: {error}", err=True)
    return 2 if detector.unreadable else 0


COMMANDS = (detect,)
