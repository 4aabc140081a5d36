"""The command that builds TensorRT engines."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli import options

if TYPE_CHECKING:
    from models.runtimes.gpu.compiling import Compiled


@click.command("compile")
@click.option(
    "--model",
    "choices",
    metavar="M",
    multiple=True,
    help="A preset, a shipped model or a model's folder. May be repeated.  [default: all shipped, and the rig's]",
)
@options.config
@click.option("--images", type=options.FOLDER, metavar="DIR", help="INT8 twins take their ranges from these.")
def compile_(choices: tuple[str, ...], config: Path | None, images: Path | None) -> None:
    """Build TensorRT engines ahead of a run.

    It builds FP16 and INT8 for each model, and whole presets for the rig's frames.
    """
    from contextlib import closing

    from calibration.errors import InputError
    from models.images import list_images
    from models.manifest import load_model, shipped_names
    from models.presets import load_preset, preset_names
    from models.runtimes.gpu.extra import require

    rig, pictures = options.rig_config(config), list_images(images) if images else []
    if images and not pictures:
        raise InputError(f"{images}: no images in that folder. Check the path.")
    named = dict.fromkeys(choices or (rig.analysis.model, *preset_names()))
    scanning = [load_preset(choice) for choice in named if not _is_judge(choice)]
    models = [load_model(choice) for choice in (filter(_is_judge, choices) if choices else shipped_names())]
    require()
    from models.runtimes.gpu import cache, compiling
    from models.runtimes.gpu.wrapping import can_wrap, members

    with closing(compiling.Compiler()) as compiler:
        click.echo(f"Building with {compiler.target}.")
        models += [model for preset in scanning for model in members(preset)]
        for model in {each.digest: each for each in models}.values():
            _show(compiler.model(model))
            if (twin := compiling.twin(model, pictures)) is None:
                click.echo("  It has no convolution to convert, so that is its only precision.")
                continue
            _show(compiler.model(twin))
            ranges = f"with ranges from {images or 'drawn test cards'}"
            how = ranges if twin.manifest.precision == "int8" else "whose weights keep their INT8 values"
            click.echo(f"  An unscored twin, {how}. It is used only with --model {compiling.keep(twin)}")
        for preset in scanning:
            for size in sorted({(camera.height, camera.width) for camera in rig.cameras}):
                if can_wrap(preset, size):
                    _show(compiler.preset(preset, size))
                else:
                    click.echo(f"{preset.name} at {size[1]} × {size[0]} uses its models' own engines.")
    click.echo(f"The engines are in {cache.folder() / 'engines'}.")
    if compiler.unchecked:
        click.echo(f"None has been run or checked. {compiler.unchecked}")
    else:
        click.echo("Each agrees with the CPU on the test card.")


def _is_judge(choice: str) -> bool:
    """Such a model makes no preset by itself."""
    from models.manifest import load_model, shipped_names

    is_model = choice in shipped_names() or Path(choice, "manifest.json").exists()
    return is_model and load_model(choice).manifest.output == "verdicts"


def _show(compiled: Compiled) -> None:
    state = "already built" if compiled.was_kept else "built"
    click.echo(f"{compiled.name:<29} {compiled.precision:<11} {compiled.size_bytes / 1e6:6.1f} MB  {state}")


COMMANDS: tuple[click.Command, ...] = (compile_,)
