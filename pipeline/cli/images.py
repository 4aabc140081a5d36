"""The command for loose images."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli import options

if TYPE_CHECKING:
    from models.runtimes.choice import Backend


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@options.out("DIR", "Gets a mask for each image, and detections.json.")
@options.mm_per_px
@options.analysis
def detect(
    paths: tuple[Path, ...], out: Path, mm_per_px: float | None, model: str | None, backend: "Backend | None"
) -> int:
    """Find cracks in images, or in folders of them."""
    from models.presets import load_preset
    from pipeline import loose
    from pipeline.cli.progress import counting
    from pipeline.machine import reuse_large_buffers

    reuse_large_buffers()
    masks = loose.gather(paths, out)
    detector = loose.LooseDetector(load_preset(model or "live"), backend or "auto", mm_per_px)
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
