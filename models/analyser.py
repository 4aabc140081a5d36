"""All that a preset finds in one image. `detect`, `model evaluate` and the stage graph share it."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from models.boxes import BoxFinder
from models.finder import CrackFinder
from models.findings import AREAS, FITTINGS, Findings
from models.images import Grey
from models.manifest import Model
from models.presets import Preset
from models.runtimes.choice import Backend, open_runtime
from models.runtimes.interface import Runtime
from models.tracing import Logits, draw_mask, trace
from models.verdict import is_look_alike

# Mirroring top to bottom, mirroring left to right, and transposing: the eight ways to lay an image down.
_TURNS = [(0, 0, 0), (1, 1, 1), (0, 1, 0), (1, 0, 1), (1, 1, 0), (0, 0, 1), (1, 0, 0), (0, 1, 1)]


class Analyser:
    """Make it, use it and close it in one thread."""

    def __init__(self, preset: Preset, backend: Backend, threads: int, warn: Callable[[str], None]) -> None:
        self._preset = preset
        self._backends: set[str] = set()
        with ExitStack() as stack:

            def runtime(model: Model) -> Runtime:
                opened = stack.enter_context(closing(open_runtime(model, backend, threads, warn)))
                self._backends.add(opened.name)
                return opened

            self._finders = [CrackFinder(model.manifest, runtime(model)) for model in preset.cracks]
            self._context = BoxFinder(preset.context.manifest, runtime(preset.context)) if preset.context else None
            self.close = stack.pop_all().close

    @property
    def backend(self) -> str:
        return "+".join(sorted(self._backends))

    def analyse(self, image: Grey) -> Findings:
        return self._analyse(image)[0]

    def analyse_with_mask(self, image: Grey) -> tuple[Findings, Grey]:
        findings, logits = self._analyse(image)
        if logits:
            return findings, draw_mask(logits, self._preset.decision, findings.cracks)
        mask = np.zeros(image.shape, np.uint8)
        for left, top, right, bottom in (box.box_px for box in findings.boxes if box.kind == "crack"):
            mask[top:bottom, left:right] = 255
        return findings, mask

    def _analyse(self, image: Grey) -> tuple[Findings, Logits | None]:
        kinds = (*AREAS, *FITTINGS) if self._finders else (*AREAS, *FITTINGS, "crack")
        boxes = [box for box in self._context.boxes(image) if box.kind in kinds] if self._context else []
        if not self._finders:
            return Findings([], boxes), None
        logits, decision = self._logits(image), self._preset.decision
        traced = trace(logits, decision)
        cracks = [crack for crack in traced if crack.confidence >= decision.sure or not is_look_alike(crack, boxes)]
        return Findings(cracks, boxes), logits

    def _logits(self, image: Grey) -> Logits:
        turns = _TURNS[: self._preset.turns]
        if len(turns) == len(self._finders) == 1:
            return self._finders[0].logits(image)
        total = np.zeros(image.shape, np.float32)
        for down, across, transposed in turns:
            turned = _mirrored(image, down, across)
            turned = np.asarray(cv2.transpose(turned)) if transposed else turned
            summed = self._finders[0].logits(turned).pixels()
            for finder in self._finders[1:]:
                summed += finder.logits(turned).pixels()
            total += _mirrored(cv2.transpose(summed) if transposed else summed, down, across)
        return Logits(total[..., None], 1 / len(turns) / len(self._finders), image.shape)


def _mirrored(image: NDArray[Any], down: int, across: int) -> NDArray[Any]:
    return cv2.flip(image, across - 2 * down * across) if down or across else image
