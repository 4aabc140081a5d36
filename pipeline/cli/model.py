"""The commands that list, train, score and export models."""

import importlib.util
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli import options

if TYPE_CHECKING:
    from models.runtimes.choice import Backend
    from models.training.job import Checkpoint

_DATA_HELP = "A labelled set, or a folder of them."


@click.group()
def model() -> None:
    """List, train, evaluate and export crack models."""


@model.command("list")
def list_() -> None:
    """List the presets and the shipped models."""
    from models.manifest import PRESETS, load_model, model_folder, shipped_names

    for preset, name in PRESETS.items():
        click.echo(f"{preset:<12}preset for {name}")
    for name in shipped_names():
        shipped = load_model(name)
        size = f"{shipped.manifest.precision}, {len(shipped.onnx) / 1e6:.1f} MB"
        click.echo(f"{name:<12}{size}; its card is {model_folder(name) / 'README.md'}")


@model.command()
@click.argument("recipe")
@click.option(
    "--data", type=options.FOLDER, multiple=True, required=True, help=f"{_DATA_HELP} May be repeated."
)
@options.out("DIR", "The model's folder. Training carries on from a checkpoint there.")
@click.option("--from", "start_from", metavar="M", help="Start from this model's weights.")
def train(recipe: str, data: tuple[Path, ...], out: Path, start_from: str | None) -> None:
    """Train a model from RECIPE, a TOML file or a shipped model's name."""
    _need_train_extra()
    from models.manifest import PRESETS, model_folder, shipped_names
    from models.training.job import RECIPE, TrainingJob
    from pipeline.cli.progress import duration, showing

    path = model_folder(recipe) / RECIPE if recipe in (*PRESETS, *shipped_names()) else Path(recipe)
    job = TrainingJob(path, data, out, model_folder(start_from) if start_from else None)
    first, began = job.trainer.step, time.monotonic()
    checkpoints: deque[Checkpoint] = deque()

    def status() -> str:
        step, steps = job.trainer.step, job.recipe.steps
        left_s = (time.monotonic() - began) / max(step - first, 1) * (steps - step)
        return f"Step {step} of {steps}, {duration(left_s)} left"

    def notices() -> Iterator[str]:
        while checkpoints:
            checkpoint = checkpoints.popleft()
            yield f"Step {checkpoint.step}: loss {checkpoint.loss:.3f}\n{_table(checkpoint.scores)}"

    with showing(status, notices):
        job.run(checkpoints.append)
    click.echo(f"The model is in {out}. Use it with --model {out}.")


@model.command()
@click.argument("data", type=options.FOLDER)
@click.option("--split", default="val", show_default=True, help="Choose on val, and only report on test.")
@options.analysis
def evaluate(data: Path, split: str, model: str | None, backend: "Backend | None") -> None:
    """Score a model on DATA, a labelled set or a folder of them."""
    from contextlib import closing

    from models import datasets, scores
    from models.finder import CrackFinder
    from models.manifest import load_model
    from models.runtimes.choice import open_runtime
    from pipeline.cli.progress import counting

    loaded = load_model(model or "live")
    sets = {
        folder.resolve().name: datasets.examples(folder, split)
        for folder in datasets.labelled_sets(data, split)
    }
    runtime = open_runtime(
        loaded, backend or "auto", 0, lambda text: click.echo(f"Warning: {text}", err=True)
    )
    with closing(runtime), counting("Scored", sum(map(len, sets.values())), "images") as advance:
        finder = CrackFinder(loaded.manifest, runtime)
        table = {
            f"{name}/{split}": scores.evaluate(finder, examples, advance) for name, examples in sets.items()
        }
    click.echo(_table(table))


@model.command()
@click.argument("name", metavar="M")
@options.out("DIR", "The exported model's folder.")
@click.option("--precision", type=click.Choice(["int8", "fp32"]), default="int8", show_default=True)
@click.option(
    "--data", type=options.FOLDER, multiple=True, help=f"{_DATA_HELP} INT8 takes its ranges from them."
)
def export(name: str, out: Path, precision: str, data: tuple[Path, ...]) -> None:
    """Export a model's weights to ONNX, with the settings in its recipe."""
    _need_train_extra()
    from models.manifest import model_folder
    from models.training.job import export_folder

    exported = export_folder(model_folder(name), data, out, int8=precision == "int8")
    if exported.manifest.scores:
        click.echo(_table(exported.manifest.scores))
    click.echo(f"The model is in {out}.")


@model.command()
@click.argument("out", metavar="DIR", type=options.NEW_FOLDER)
@click.option(
    "--count", type=click.IntRange(min=20), default=6000, show_default=True, help="Tiles to render."
)
@options.seed
@click.option(
    "--backgrounds",
    type=options.FOLDER,
    multiple=True,
    metavar="SET",
    help="Also draw on its crack-free train images.",
)
def synthesise(out: Path, count: int, seed: int, backgrounds: tuple[Path, ...]) -> None:
    """Render a labelled set of synthetic cracks and clutter into DIR."""
    from calibration.errors import InputError
    from models.datasets import examples
    from pipeline.cli.progress import counting
    from sim.lining.samples import write_samples

    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} isn't empty. Choose another folder.")
    photos = [
        each.image for folder in backgrounds for each in examples(folder, "train") if not each.read()[1].any()
    ]
    with counting("Rendered", count, "tiles") as advance:
        write_samples(out, count, seed, photos, advance)
    click.echo(f"{count} tiles are in {out}.")


def _need_train_extra() -> None:
    from pipeline.errors import JobError
    from pipeline.machine import reuse_large_buffers

    if missing := [name for name in ("torch", "onnx", "safetensors") if not importlib.util.find_spec(name)]:
        raise JobError(f"This needs {missing[0]}. Install tunnelrig with its train extra.")
    reuse_large_buffers()


def _table(scores: dict[str, dict[str, float]]) -> str:
    columns = ("line_f1", "line_precision", "line_recall", "pixel_f1", "false_line")
    width = max(map(len, scores), default=0)
    lines = [" " * width + "".join(f"{column:>16}" for column in columns)]
    for name, values in scores.items():
        lines.append(f"{name:<{width}}" + "".join(f"{values.get(column, ''):>16}" for column in columns))
    return "\n".join(lines)
