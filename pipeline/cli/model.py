"""The commands that list, train, score and export models."""

import importlib.util
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli import compiling, options

if TYPE_CHECKING:
    from models.manifest import Scores
    from models.runtimes.choice import Backend
    from models.training.history import Checkpoint
    from models.training.job import TrainingJob


def _data(more: str, required: bool) -> options.Decorator:
    text = f"A labelled set, or a folder of them. {more}"
    return click.option("--data", type=options.FOLDER, multiple=True, required=required, metavar="DIR", help=text)


@click.group(commands=compiling.COMMANDS)
def model() -> None:
    """List, train, evaluate, export and compile models."""


@model.command("list")
def list_() -> None:
    """List the presets and the shipped models."""
    from models.manifest import load_model, model_folder, shipped_names
    from models.presets import load_preset, preset_names

    for preset in map(load_preset, preset_names()):
        members = ", ".join(each.manifest.name for each in (*preset.cracks, preset.judge, preset.context) if each)
        click.echo(f"{preset.name:<16}preset of {members}")
    for name in shipped_names():
        shipped = load_model(name)
        size = f"{shipped.manifest.precision}, {len(shipped.onnx) / 1e6:.1f} MB"
        click.echo(f"{name:<16}{size}; its card is {model_folder(name) / 'README.md'}")


@model.command()
@click.argument("recipe")
@_data("May be repeated.", required=True)
@options.out("DIR", "The model's folder. Training carries on from a checkpoint there.")
@click.option("--from", "start_from", metavar="M", help="Start from this model's weights, with no pretraining.")
def train(recipe: str, data: tuple[Path, ...], out: Path, start_from: str | None) -> None:
    """Train a model.

    RECIPE is a TOML file, or the name of a shipped model or recipe.
    """
    _need_train_extra()
    from models.manifest import model_folder
    from models.training.syllabus import jobs

    path, start = _recipe_path(recipe), model_folder(start_from) if start_from else None
    for job in jobs(path, data, out, start):
        if job.trainer.step < job.recipe.steps:
            click.echo(f"Training in {job.out}.")
            _follow(job)
        else:
            click.echo(f"{job.out} is already trained. To learn from other data or weights, choose another --out.")
    click.echo(f"The model is in {out}. Use it with --model {out.absolute()}.")


def _follow(job: TrainingJob) -> None:
    from models.datasets.sets import ONE_PHOTOGRAPH
    from pipeline.cli.progress import Forecast, showing

    first, steps = job.trainer.step, job.recipe.steps
    forecast = Forecast(first, steps)
    checkpoints: deque[Checkpoint] = deque()

    def status() -> str:
        step = job.trainer.step
        return f"Step {step} of {steps}{forecast.left(step)}" if step > first else "Reading the images"

    def notices() -> Iterator[str]:
        while checkpoints:
            checkpoint = checkpoints.popleft()
            yield f"Step {checkpoint.step}: loss {checkpoint.loss:.3f}\n{_table(checkpoint.scores)}"

    if not job.has_val():
        click.echo(f"Warning: no set has a val split, so nothing will be scored. {ONE_PHOTOGRAPH}", err=True)
    with showing(status, notices):
        job.run(checkpoints.append)


@model.command()
@click.argument("data", type=options.FOLDER)
@click.option(
    "--split", default="val", show_default=True, metavar="NAME", help="Choose on val, and only report on test."
)
@click.option(
    "--out",
    type=options.NEW_FOLDER,
    default="evaluation",
    show_default=True,
    metavar="DIR",
    help="Gets scores.json, and a sheet of each set's worst cases.",
)
@options.analysis
def evaluate(data: Path, split: str, out: Path, model: str | None, backend: Backend | None) -> None:
    """Score a preset or a model.

    DATA is a labelled set, or a folder of them.
    """
    from models.presets import load_preset
    from pipeline.cli.evaluating import evaluate_sets

    preset = load_preset(model or "live")
    if not preset.cracks:
        _need_train_extra()
    click.echo(_table(evaluate_sets(data, split, out, preset, backend or "auto")))
    click.echo(f"The scores and the worst cases are in {out}.")


@model.command()
@click.argument("name", metavar="M")
@options.out("DIR", "The exported model's folder.")
@click.option("--precision", type=click.Choice(["int8", "fp32"]), default="int8", show_default=True)
@_data("INT8 takes its ranges from them.", required=False)
def export(name: str, out: Path, precision: str, data: tuple[Path, ...]) -> None:
    """Export a model's weights to ONNX, as its recipe says."""
    _need_train_extra()
    from models.manifest import model_folder
    from models.training.job import export_folder

    exported = export_folder(model_folder(name), data, out, int8=precision == "int8")
    if exported.manifest.scores:
        click.echo(_table(exported.manifest.scores))
    click.echo(f"The model is in {out}.")


@model.command()
@click.argument("recipe")
@_data("May be repeated.", required=True)
@click.option(
    "--folds", type=click.IntRange(min=2), default=5, show_default=True, metavar="N", help="Each is held out once."
)
def validate(recipe: str, data: tuple[Path, ...], folds: int) -> None:
    """Cross-validate a box recipe.

    The folds are cut from RECIPE's first set, by source photo.
    """
    _need_train_extra()
    from models.training.boxes.folds import cross_validate
    from models.training.boxes.recipe import BoxRecipe
    from models.training.courses import load_recipe
    from models.training.job import set_folders
    from pipeline.cli.progress import counting

    if not isinstance(loaded := load_recipe(_recipe_path(recipe)), BoxRecipe):
        raise click.UsageError('Only a recipe with task = "boxes" can be cross-validated.', click.get_current_context())
    with counting("Trained", folds * loaded.steps, "steps") as advance:
        scores = cross_validate(loaded, set_folders(loaded, data), folds, advance)
    click.echo(_table(scores))


@model.command()
@options.out("DIR", "Gets the sets synthetic and synthetic-scenes.")
@click.option(
    "--tiles", type=click.IntRange(min=20), default=4000, show_default=True, metavar="N", help="With crack masks."
)
@click.option("--scenes", type=click.IntRange(min=20), default=1800, show_default=True, metavar="N", help="With boxes.")
@options.seed
@click.option(
    "--backgrounds", type=options.FOLDER, multiple=True, metavar="SET", help="Also draw on its crack-free train images."
)
def synthesise(out: Path, tiles: int, scenes: int, seed: int, backgrounds: tuple[Path, ...]) -> None:
    """Render labelled sets of cracks, damage and clutter."""
    from calibration.errors import InputError
    from models.datasets import examples
    from pipeline.cli.progress import counting
    from pipeline.graph.forking import keep_fork_server
    from sim.lining import write_samples, write_scenes

    tile_set, scene_set = out / "synthetic", out / "synthetic-scenes"
    if tile_set.exists() or scene_set.exists():
        raise InputError(f"{out} already holds a synthetic set. Choose another --out.")
    photos = [each.image for folder in backgrounds for each in examples(folder, "train") if not each.read()[1].any()]
    keep_fork_server()
    with counting("Rendered", tiles + scenes, "images") as advance:
        write_samples(tile_set, tiles, seed, photos, advance)
        write_scenes(scene_set, scenes, seed, advance)
    click.echo(f"The sets are {tile_set} and {scene_set}.")


def _recipe_path(choice: str) -> Path:
    from models.manifest import SHIPPED, shipped_names
    from models.training.job import RECIPE

    named = {name: SHIPPED / name / RECIPE for name in shipped_names()}
    named |= {path.stem: path for path in SHIPPED.with_name("recipes").glob("*.toml")}
    return named.get(choice, Path(choice))


def _need_train_extra() -> None:
    from pipeline.errors import JobError
    from pipeline.machine import reuse_large_buffers

    if missing := [
        name
        for name in ("torch", "matplotlib", "onnx", "pycocotools", "safetensors")
        if not importlib.util.find_spec(name)
    ]:
        raise JobError(f"This needs {missing[0]}. Install tunnelrig with its train extra.")
    reuse_large_buffers()


def _table(scores: Scores) -> str:
    columns = list(dict.fromkeys(name for each in sorted(scores.values(), key=len, reverse=True) for name in each))
    rows = [["", *columns], *([name, *(str(each.get(c, "")) for c in columns)] for name, each in scores.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
