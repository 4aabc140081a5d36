"""Tries a wrapped engine against the CPU's whole path, before it is trusted with a frame."""

from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from models.images import Grey
from models.marks import Marks, logit
from models.presets import Preset
from models.runtimes.card import card, network_input
from models.runtimes.gpu import checking
from models.runtimes.gpu.device import Gpu
from models.runtimes.gpu.exact import ExactRuntime
from models.runtimes.gpu.frames import STREAMS, FrameEngine
from models.runtimes.gpu.preparing import Size
from models.runtimes.gpu.wrapping import FRAMES, members
from models.scanning import PlainScanner


def checked_engine(gpu: Gpu, preset: Preset, size: Size) -> FrameEngine:
    """Every place in every stream's batch is tried, on two cards so that a mix-up shows."""
    cards = [card(*size, seed) for seed in range(2)]
    key = [preset.turns, preset.decision.threshold, *((model.digest, model.manifest) for model in members(preset))]
    references = [
        checking.reference(partial(answers_on_cpu, preset, each), *key, size, each.tobytes()) for each in cards
    ]
    with ExitStack() as stack:
        engine = stack.enter_context(closing(FrameEngine(gpu, preset, size)))
        readings = engine.read([cards[index % 2] for index in range(STREAMS * FRAMES)])
        for reading, expected in zip(readings, cycle(references)):
            checking.check(engine.name, answers_for(preset, reading.marks, reading.cells), expected)
        stack.pop_all()
    return engine


def answers_on_cpu(preset: Preset, image: Grey) -> checking.Answers:
    with closing(PlainScanner(replace(preset, context=None), ExactRuntime)) as scanner:
        (scan,) = scanner.scan([image])
    context = preset.context
    cells = checking.on_cpu(context, network_input(context.manifest, image)) if context else {}
    return answers_for(preset, scan.marks, None) | cells


def answers_for(preset: Preset, marks: Marks | None, cells: NDArray[Any] | None) -> checking.Answers:
    """A mark counts by how far it is above the threshold, so one that only just crosses it counts for little."""
    answers = checking.answers(preset.context.manifest, cells) if preset.context and cells is not None else {}
    if marks:
        answers["marks"] = np.zeros(marks.shape, np.float32)
        answers["marks"][marks.ys, marks.xs] = marks.logits - logit(preset.decision.threshold)
    return answers
