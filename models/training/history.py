"""How training has gone: progress.jsonl, and its curves in curves.png."""

from collections import defaultdict
from pathlib import Path

import msgspec
from matplotlib.figure import Figure

from models.manifest import Scores


class Checkpoint(msgspec.Struct, frozen=True):
    step: int
    loss: float
    scores: Scores


class History:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "progress.jsonl"
        lines = self._path.read_bytes() if self._path.exists() else b""
        self._checkpoints = msgspec.json.Decoder(Checkpoint).decode_lines(lines)

    @property
    def last_step(self) -> int:
        return self._checkpoints[-1].step if self._checkpoints else 0

    def add(self, checkpoint: Checkpoint) -> None:
        self._checkpoints.append(checkpoint)
        self._path.write_bytes(msgspec.json.Encoder().encode_lines(self._checkpoints))
        self._draw()

    def _draw(self) -> None:
        """One panel for each score, with a line for each set."""
        panels: defaultdict[str, defaultdict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
        for checkpoint in self._checkpoints:
            for name, scores in ({"training": {"loss": checkpoint.loss}} | checkpoint.scores).items():
                for score, value in scores.items():
                    panels[score][name][checkpoint.step] = value
        colours = {name: f"C{index}" for index, name in enumerate([*self._checkpoints[-1].scores, "training"])}
        rows = -(-len(panels) // 3)
        figure = Figure(figsize=(13, 3.5 * rows), layout="constrained")
        for index, (score, lines) in enumerate(panels.items()):
            axes = figure.add_subplot(rows, 3, index + 1, title=score, xlabel="step")
            for name, points in lines.items():
                axes.plot(list(points), list(points.values()), ".-", label=name, color=colours.get(name))
            axes.legend(fontsize="x-small")
        figure.savefig(self._path.with_name("curves.png"))
