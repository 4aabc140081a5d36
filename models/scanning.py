"""The part of the analysis that reads every pixel: a preset's networks, up to marked pixels and boxes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Protocol

import msgspec
import numpy as np

from models.boxes import Box, BoxFinder
from models.finder import CrackFinder
from models.images import Grey
from models.manifest import Model
from models.marks import Logits, Marks
from models.presets import Preset
from models.runtimes.cpu import CpuRuntime
from models.runtimes.interface import Runtime
from models.sparse import SparseFinder
from models.turns import TURNS


class Scan(msgspec.Struct, frozen=True):
    """`marks` are the pixels above the preset's threshold. A preset with no crack model has none."""

    marks: Marks | None
    boxes: list[Box]


class Scanner(Protocol):
    """Make it, use it and close it in one thread."""

    @property
    def backend(self) -> str: ...

    @property
    def batch(self) -> int:
        """How many images it does best to be given at once."""

    def scan(self, images: Sequence[Grey]) -> Iterator[Scan]:
        """One for each image, in order."""

    def close(self) -> None: ...


class PlainScanner:
    """One image at a time, prepared and sifted on the host."""

    batch = 1

    def __init__(self, preset: Preset, open_runtime: Callable[[Model], Runtime]) -> None:
        self._preset = preset
        backends: set[str] = set()
        with ExitStack() as stack:

            def runtime(model: Model) -> Runtime:
                opened = stack.enter_context(closing(open_runtime(model)))
                backends.add(opened.name)
                return opened

            self._finders = [CrackFinder(model.manifest, runtime(model)) for model in preset.cracks]
            self._context = BoxFinder(preset.context.manifest, runtime(preset.context)) if preset.context else None
            self._stack = stack.pop_all()
        self.backend = "+".join(sorted(backends))
        self._sparse = None
        if len(self._finders) == preset.turns == 1 and isinstance(cpu := self._finders[0].runtime, CpuRuntime):
            model = preset.cracks[0]
            self._sparse = SparseFinder(model.manifest, model.parts, cpu.threads) if model.parts else None

    def scan(self, images: Sequence[Grey]) -> Iterator[Scan]:
        for image in images:
            boxes = self._context.boxes(image) if self._context else []
            yield Scan(self._marks(image) if self._finders else None, boxes)

    def close(self) -> None:
        self._stack.close()

    def _marks(self, image: Grey) -> Marks:
        turns, threshold = TURNS[: self._preset.turns], self._preset.decision.threshold
        if self._sparse and self._sparse.suits(image):
            return self._sparse.marks(image, threshold)
        if len(turns) == len(self._finders) == 1:
            return self._finders[0].logits(image).marks(threshold)
        total = np.zeros(image.shape, np.float32)
        for turn in turns:
            turned = turn.apply(image)
            summed = self._finders[0].logits(turned).pixels()
            for finder in self._finders[1:]:
                summed += finder.logits(turned).pixels()
            total += turn.undo(summed)
        return Logits(total[..., None], 1 / len(turns) / len(self._finders), image.shape).marks(threshold)
