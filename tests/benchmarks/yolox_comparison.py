"""The figures of docs/yolox.md: the paper's comparison, and a model's scores on photographs and a simulated run."""

import statistics
import time
from collections import defaultdict
from pathlib import Path
from typing import get_args

import click
import cv2
import msgspec
import numpy as np
import torch

from calibration.tunnel import Points
from calibration.view import BoreView
from models.boxes import BoxFinder
from models.datasets.names import Kind
from models.images import Grey
from models.manifest import load_model, model_folder
from models.networks.yolox.context import Context
from models.training.boxes.albums import load_album
from models.training.boxes.course import cpu_finder
from models.training.boxes.folds import cross_validate
from models.training.boxes.recipe import BoxRecipe, YoloxShape
from models.training.boxes.scores import summarise, try_out
from models.training.courses import load_recipe
from models.training.job import RECIPE, set_folders
from pipeline.machine import reuse_large_buffers
from rig.config import load_config
from sim.lining import Defect, Lining, Renderer

DAMAGE: tuple[Kind, ...] = ("seepage", "spalling")
PITCH_M = 0.75

data_option = click.option("--data", type=Path, multiple=True, required=True)
model_option = click.option("--model", default="yolox-context")


@click.group()
def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    reuse_large_buffers()


@main.command()
@data_option
@click.option("--recipe", "path", type=Path, default="models/recipes/yolox-comparison.toml")
@click.option("--folds", default=3)
@click.option("--context", "contexts", type=click.Choice(get_args(Context)), multiple=True, default=get_args(Context))
def compare(data: tuple[Path, ...], path: Path, folds: int, contexts: tuple[Context, ...]) -> None:
    """Plain, with SE and with context, on the same folds and batches."""
    recipe = _box_recipe(path)
    for context in contexts:
        shape, began_s = YoloxShape(recipe.network.size, context), time.process_time()
        rows = cross_validate(msgspec.structs.replace(recipe, network=shape), set_folders(recipe, data), folds)
        parameters = sum(each.numel() for each in shape.build().parameters())
        click.echo(f"{context}: {parameters} parameters, {time.process_time() - began_s:.0f} s of CPU")
        for name, scores in rows.items():
            click.echo(f"  {name}: {scores}")


@main.command()
@data_option
@model_option
@click.option("--split", default="val")
def photographs(data: tuple[Path, ...], model: str, split: str) -> None:
    """Scores on each set of the model's recipe."""
    recipe, finder = _box_recipe(model_folder(model) / RECIPE), cpu_finder(load_model(model))
    for source, folder in zip(recipe.sets, set_folders(recipe, data), strict=True):
        if chosen := source.examples(folder, split):
            album = load_album(source, chosen, None)
            scores = summarise(try_out(finder, album), finder.manifest.class_thresholds)
            click.echo(f"{source.name}/{split}, {len(album.pictures)} images: {scores}")


@main.command()
@model_option
@click.option("--seed", "seeds", multiple=True, default=(9001, 9002, 9003, 9004))
@click.option("--length", "length_m", default=25.0, help="Metres of each seed's tunnel.")
def simulated(model: str, seeds: tuple[int, ...], length_m: float) -> None:
    """Damage found, false boxes and CPU time, on full-size frames of the reference rig."""
    config, tally = load_config(None), _Tally(cpu_finder(load_model(model)))
    for seed in seeds:
        lining = Lining(config.tunnel, seed)
        damage = lining.scenery.damage(-1, length_m + 1)
        tally.expected += [each for each in damage if each.start_m >= 0 and each.end_m <= length_m]
        for view in map(config.view, range(len(config.cameras))):
            renderer = Renderer(lining, view)
            for shot, along_m in enumerate(np.arange(0, length_m + PITCH_M / 2, PITCH_M)):
                tally.look(renderer.frame(float(along_m), shot), view, float(along_m), damage)
    click.echo(f"{len(tally.times_ms)} frames, a median of {statistics.median(tally.times_ms):.1f} ms of CPU each")
    for kind in DAMAGE:
        found = [each in tally.found for each in tally.expected if each.kind == kind]
        click.echo(f"{kind}: found {sum(found)} of {len(found)}; false boxes of confidence {tally.false[kind]}")


class _Tally:
    """A box finds a defect of its kind if it overlaps the defect's own box."""

    def __init__(self, finder: BoxFinder) -> None:
        self._finder = finder
        self.expected: list[Defect] = []
        self.found: set[Defect] = set()
        self.false: defaultdict[str, list[float]] = defaultdict(list)
        self.times_ms: list[float] = []

    def look(self, frame: Grey, view: BoreView, along_m: float, damage: list[Defect]) -> None:
        began_s = time.process_time()
        boxes = self._finder.boxes(frame)
        self.times_ms.append((time.process_time() - began_s) * 1000)
        for box in (each for each in boxes if each.kind in DAMAGE):
            corners = view.to_lining(np.reshape(box.box_px, (2, 2)).astype(float)) + np.array([along_m, 0])
            hit = {each for each in damage if each.kind == box.kind and _touches(each.paths[0], corners)}
            self.found |= hit
            if not hit:
                self.false[box.kind].append(box.confidence)


def _touches(outline: Points, corners: Points) -> bool:
    return bool((outline.min(axis=0) < corners.max(axis=0)).all() and (outline.max(axis=0) > corners.min(axis=0)).all())


def _box_recipe(path: Path) -> BoxRecipe:
    recipe = load_recipe(path)
    if not isinstance(recipe, BoxRecipe):
        raise click.UsageError(f'{path} needs task = "boxes".')
    return recipe


if __name__ == "__main__":
    main()
