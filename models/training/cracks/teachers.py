"""What other crack models make of a batch, for a network to learn from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from models.manifest import Model
from models.marks import Logits
from models.runtimes.cpu import CpuRuntime
from models.turns import TURNS


class Teachers:
    """Each sees each crop laid down at random, so that over many batches it teaches its average over all eight ways."""

    def __init__(self, models: Sequence[Model], threads: int, seed: int) -> None:
        self._teachers = [(CpuRuntime(model.onnx, threads), model.manifest.logit_step) for model in models]
        self._random = np.random.default_rng(seed)

    def logits(self, contrast: NDArray[np.int8]) -> NDArray[np.float32]:
        """Their mean, for each pixel of each square crop."""
        total = np.zeros(contrast.shape, np.float32)
        for runtime, step in self._teachers:
            for crop, logits in zip(contrast, total, strict=True):
                turn = TURNS[self._random.integers(len(TURNS))]
                runtime.input((1, *crop.shape))[0] = turn.apply(crop)
                logits += turn.undo(Logits(runtime.run()[0], step / len(self._teachers), crop.shape).pixels())
        return total
