"""The places where a network has seen a crack that isn't there."""

import math
import mmap
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from models.training.cracks.crops import CLEAR, Spot

MOST_SPOTS = 3000
_ENOUGH = 300  # a few places, drawn often, would only be learnt by heart
_LABEL_SLACK_PX = 8


class Mistakes:
    """The latest places. They are in shared memory, where the processes that cut crops see them."""

    def __init__(self) -> None:
        self._spots = _shared(MOST_SPOTS, len(Spot._fields))
        self._count = _shared(1)

    def add(self, spots: Iterable[Sequence[int]]) -> None:
        for spot in spots:
            self._spots[self._count[0] % MOST_SPOTS] = spot
            self._count += 1

    def draw(self, random: np.random.Generator, share: float) -> Spot | None:
        """One of them, in that share of the calls."""
        count = min(self._count[0], MOST_SPOTS)
        if random.random() >= share * min(1, count / _ENOUGH):
            return None
        return Spot(*self._spots[random.integers(count)].tolist())


def _shared(*shape: int) -> NDArray[np.int64]:
    return np.ndarray(shape, np.int64, mmap.mmap(-1, 8 * math.prod(shape)))


def false_areas(logits: Tensor, labels: Tensor, cell: int) -> Tensor:
    """For each crop, the pixels taken for crack where the labels say that there is none."""
    block = _LABEL_SLACK_PX // cell
    labelled = functional.max_pool2d(labels.amax(3)[:, None].float(), block)
    claimed = functional.avg_pool2d((logits > 0).sum(3)[:, None].float(), block) * block**2
    return (claimed * (functional.max_pool2d(labelled, 3, 1, 1) == CLEAR) * (labelled == CLEAR)).sum((1, 2, 3))
