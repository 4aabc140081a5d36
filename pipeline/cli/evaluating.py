"""Scores a preset on labelled sets: its crack masks or, if it has only boxes, those."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import click
import msgspec

from models.analyser import Analyser
from models.boxes import Box, BoxFinder
from models.datasets import Example, examples, labelled_sets
from models.images import Grey
from models.manifest import Model, Scores
from models.presets import Preset
from models.runtimes.choice import Backend, open_runtime
from models.scores import Judged, evaluate
from models.worst_cases import WorstCases
from pipeline.cli.progress import counting
from pipeline.machine import reuse_large_buffers


def evaluate_sets(data: Path, split: str, out: Path, preset: Preset, backend: Backend) -> Scores:
    reuse_large_buffers()
    sets = {folder.resolve().name: examples(folder, split) for folder in labelled_sets(data, split)}
    out.mkdir(parents=True, exist_ok=True)
    scores = {}
    with counting("Scored", sum(map(len, sets.values())), "images") as advance:
        for name, labelled in sets.items():
            worst = WorstCases()
            if preset.cracks or not preset.context:
                scores[f"{name}/{split}"] = _score_masks(preset, backend, labelled, worst, advance)
            else:
                scores[f"{name}/{split}"] = _score_boxes(preset.context, backend, labelled, worst, advance)
            worst.write(out / f"worst-{name}.png")
    (out / "scores.json").write_bytes(msgspec.json.format(msgspec.json.encode(scores)) + b"\n")
    return scores


def _score_masks(
    preset: Preset, backend: Backend, labelled: Sequence[Example], worst: WorstCases, advance: Callable[[], None]
) -> dict[str, float]:
    def on_image(example: Example, image: Grey, judged: Judged) -> None:
        worst.add_lines(example.image.name, image, judged)
        advance()

    with closing(Analyser(preset, backend, 0, _warn)) as analyser:
        return evaluate(lambda image: analyser.analyse_with_mask(image)[1], labelled, on_image)


def _score_boxes(
    model: Model, backend: Backend, labelled: Sequence[Example], worst: WorstCases, advance: Callable[[], None]
) -> dict[str, float]:
    from models.training.boxes import scores

    with closing(open_runtime(model, backend, 0, _warn)) as runtime:
        finder = BoxFinder(model.manifest, runtime)
        for example in labelled:
            image, things = example.read_things()
            judged = scores.evaluate(finder, [example])
            labels = [Box(thing.kind, 1, thing.box_px) for thing in things]
            missed = round(sum(1 - judged[f"{label.kind}_found"] for label in labels))
            strays = sum(int(count) for name, count in judged.items() if name.endswith("_strays"))
            found = [box for box in finder.boxes(image) if f"{box.kind}_strays" in judged]
            worst.add_boxes(example.image.name, image, labels, found, missed + strays)
            advance()
        return scores.evaluate(finder, labelled)


def _warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)
