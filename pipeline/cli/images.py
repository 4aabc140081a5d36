"""The commands for images that something else captured."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeline.cli import options, placing

if TYPE_CHECKING:
    from models.runtimes.choice import Backend

_bits = click.option(
    "--bits",
    type=click.IntRange(8, 16),
    metavar="N",
    help="How many bits the camera keeps in a 16-bit file.  [default: judged by the brightest pixel]",
)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@options.out("DIR", "Gets a mask for each image, and detections.json.")
@options.mm_per_px
@_bits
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
    bits: int | None,
    darkness: float | None,
    blur_px: float | None,
    grades: Path | None,
    model: str | None,
    backend: Backend | None,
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
    detector = loose.LooseDetector(load_preset(model or "live"), backend or "auto", mm_per_px, gauge, profile, bits)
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


@click.command("import")
@click.argument("folder", type=options.FOLDER)
@options.out("RUN", "The new run.")
@options.config
@options.mm_per_px
@_bits
@options.codec
@options.segment_frames
@placing.describing
def import_(folder: Path, out: Path, config: Path | None, mm_per_px: float | None, **given: Any) -> None:
    """Make a run from images and a frames.csv.

    frames.csv has the columns file, camera and chainage, and perhaps offset_mm.
    """
    from calibration.line import load_line
    from pipeline.cli.progress import counting
    from pipeline.importing.importer import Importer
    from pipeline.importing.listing import read_listing
    from pipeline.machine import cores, reuse_large_buffers
    from pipeline.track.correcting import described
    from rig.run.manifest import Manifest

    if config and mm_per_px:
        raise click.UsageError("Give --config or --mm-per-px, not both.", click.get_current_context())
    reuse_large_buffers()
    listing = read_listing(folder, load_line(given["line"]).notation)
    rig = options.rig_config(config, codec=given["codec"], segment_frames=given["segment_frames"])
    manifest = described(Manifest(rig, "imported", listing[0].chainage, mm_per_px=mm_per_px), given)
    importer = Importer(listing, manifest, cores(), given["bits"])
    with counting("Imported", len(listing), "frames") as advance:
        manifest = importer.write(out, advance)
    for camera, bits in importer.judged_bits.items():
        click.echo(f"The 16-bit files of {camera} were read as {bits}-bit, by their brightest pixel. --bits sets that.")
    first, last = (manifest.start.notation.write(item.chainage.metres) for item in (listing[0], listing[-1]))
    cameras = ", ".join(camera.name for camera in manifest.config.cameras)
    click.echo(f"{len(listing)} frames from {first} to {last} are in {out}. Cameras, in order: {cameras}.")


COMMANDS = (detect, import_)
