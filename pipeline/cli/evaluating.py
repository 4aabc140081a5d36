"""Scores a preset on labelled sets: its crack masks or, if it has only boxes, those."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import click
import msgspec

from models.analyser import Analyser
from models.boxes import Box, BoxFinder, threshold_for
from models.datasets import Example, examples, labelled_sets
from models.datasets.names import Kind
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
    """Scores the classes of which the set has labels, at the model's own thresholds."""
    from models.training.boxes.albums import Picture, load_album
    from models.training.boxes.recipe import BoxSource
    from models.training.boxes.scores import Outcome, summarise, try_out

    names = (example.image.name for example in labelled)
    thresholds = model.manifest.class_thresholds

    def on_picture(picture: Picture, outcomes: Mapping[Kind, Outcome]) -> None:
        found = [
            Box(kind, confidence, tuple(corners))
            for kind, each in outcomes.items()
            for corners, confidence in zip(each.boxes.tolist(), each.confidences, strict=True)
            if confidence >= threshold_for(kind, thresholds)
        ]
        labels = [Box(thing.kind, 1, thing.box_px) for thing in picture.things]
        errors = sum(each.errors(threshold_for(kind, thresholds)) for kind, each in outcomes.items())
        worst.add_boxes(next(names), picture.image, labels, found, errors)
        advance()

    with closing(open_runtime(model, backend, 0, _warn)) as runtime:
        album = load_album(BoxSource(""), labelled, None)
        return summarise(try_out(BoxFinder(model.manifest, runtime), album, on_picture), thresholds)


def _warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)
