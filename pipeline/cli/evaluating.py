"""Scores a preset on labelled sets."""

from contextlib import closing
from pathlib import Path

import click
import msgspec

from models import datasets
from models.analyser import Analyser
from models.images import Grey
from models.manifest import Scores
from models.presets import load_preset
from models.runtimes.choice import Backend
from models.scores import Judged, evaluate
from models.worst_cases import WorstCases
from pipeline.cli.progress import counting
from pipeline.machine import reuse_large_buffers


def evaluate_sets(data: Path, split: str, out: Path, choice: str, backend: Backend) -> Scores:
    reuse_large_buffers()
    preset = load_preset(choice)
    sets = {folder.resolve().name: datasets.examples(folder, split) for folder in datasets.labelled_sets(data, split)}
    analyser = Analyser(preset, backend, 0, lambda text: click.echo(f"Warning: {text}", err=True))
    out.mkdir(parents=True, exist_ok=True)
    scores = {}
    with closing(analyser), counting("Scored", sum(map(len, sets.values())), "images") as advance:

        def on_image(example: datasets.Example, image: Grey, judged: Judged) -> None:
            worst.add(example, image, judged)
            advance()

        for name, examples in sets.items():
            worst = WorstCases()
            scores[f"{name}/{split}"] = evaluate(lambda image: analyser.analyse_with_mask(image)[1], examples, on_image)
            worst.write(out / f"worst-{name}.png")
    (out / "scores.json").write_bytes(msgspec.json.format(msgspec.json.encode(scores)) + b"\n")
    return scores
