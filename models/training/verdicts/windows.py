"""The judge's examples: stretches of the lines that a crack model marks in varied crops, rightly or wrongly."""

from collections import deque
from collections.abc import Iterator

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.contrast import LEVELS
from models.finder import CrackFinder
from models.images import Grey
from models.marks import Logits
from models.strips import BEYOND_ROWS, CELL_ROWS, WIDTH, cut_strips
from models.tracing import Candidates
from models.training.cracks.crops import BODY, Crops, Spot

_ROWS = 96
_UNJUDGED_ROWS = BEYOND_ROWS - CELL_ROWS  # at each end of a window, where too little lies beyond
_CROPS = 6  # cut afresh for each batch
_ON_CRACK_SHARE = 0.4
_RETURNING_SHARE = 0.3
_POOL, _HARD_SPOTS = 100_000, 3000
_ENOUGH = 300  # a few hard cases, drawn often, would only be learnt by heart
_SLACK_PX = 7  # a candidate this near to a label may be the labelled crack
_WORTH = np.array([0, 0.25, 1, 1, 1])  # of a vote against, on each label from UNKNOWN up
_SURE_LOGIT, _SURE_SHARE = 3.0, 0.3
_CONVINCING_ROWS = 20


class Window(msgspec.Struct, frozen=True):
    """Rows of strip. `votes` is positive on those that are crack, and negative on those that aren't."""

    contrast: NDArray[np.int8]
    votes: NDArray[np.float32]


class Windows:
    """Half of those drawn are cracks. False ones that convinced the crack model come up more than their share."""

    def __init__(self, crops: Crops, proposer: CrackFinder, threshold: float) -> None:
        self._crops = crops
        self._proposer = proposer
        self._threshold = threshold
        self._true, self._false, self._convincing = (deque[Window](maxlen=_POOL) for _ in range(3))
        self._hard: deque[Spot] = deque(maxlen=_HARD_SPOTS)

    def draw(self, count: int) -> list[Window]:
        random, drawn = self._crops.random, []
        self._gather()
        convincing = round(count / 5 * min(1, len(self._convincing) / _ENOUGH))
        shares = (
            (self._true, count - count // 2),
            (self._false, count // 2 - convincing),
            (self._convincing, convincing),
        )
        for pool, wanted in shares:
            for index in random.integers(len(pool), size=wanted) if pool else ():
                window, (along, across) = pool[index], random.integers(2, size=2) * 2 - 1
                drawn.append(Window(window.contrast[::along, ::across], window.votes[::along]))
        return drawn or [Window(np.zeros((_ROWS, WIDTH), np.int8), np.zeros(_ROWS, np.float32))]

    def _gather(self) -> None:
        random, finder = self._crops.random, self._proposer
        returning = random.binomial(_CROPS, _RETURNING_SHARE * min(1, len(self._hard) / _ENOUGH))
        spots = [self._crops.spot(_ON_CRACK_SHARE) for _ in range(_CROPS - returning)]
        batch = self._crops.batch(spots + [self._hard[random.integers(len(self._hard))] for _ in range(returning)])
        for index, (contrast, labels) in enumerate(zip(batch.contrast, batch.labels, strict=True)):
            finder.runtime.input((1, *contrast.shape))[0] = contrast
            logits = Logits(finder.runtime.run()[0], finder.manifest.logit_step, labels.shape)
            convincing = [
                self._keep(*each)
                for each in _windows(
                    Candidates(logits.marks(self._threshold)), contrast.view(np.uint8) ^ LEVELS, labels
                )
            ]
            if any(convincing) and index < len(spots):
                self._hard.append(spots[index])

    def _keep(self, window: Window, logits: NDArray[np.float32]) -> bool:
        """Whether it is false, and convinced the crack model."""
        if window.votes.sum() >= 0:
            if np.median(logits[window.votes != 0]) < _SURE_LOGIT or self._crops.random.random() < _SURE_SHARE:
                self._true.append(window)
            return False
        self._false.append(window)
        if convincing := bool(np.count_nonzero((window.votes == -1) & (logits > 0)) >= _CONVINCING_ROWS):
            self._convincing.append(window)
        return convincing


def _windows(found: Candidates, image: Grey, labels: Grey) -> Iterator[tuple[Window, NDArray[np.float32]]]:
    """Each with the crack model's logits."""
    if not found.lengths:
        return
    xs, ys = found.points.T
    body = (labels >= BODY).view(np.uint8)
    near = cv2.dilate(body, np.ones((2 * _SLACK_PX + 1,) * 2, np.uint8))[ys, xs]
    against = _WORTH[labels[ys, xs]] * (near == 0)
    strips = cut_strips(image, found.points, found.lengths)
    contrast = np.pad(strips.contrast, [(0, _ROWS), (0, 0)])
    votes, logits = np.zeros((2, len(contrast)), np.float32)
    votes[strips.rows], logits[strips.rows] = body[ys, xs] - against, found.logits
    start = 0
    while (index := np.searchsorted(strips.rows, start + BEYOND_ROWS)) < len(strips.rows):
        start = strips.rows[index] - BEYOND_ROWS
        rows = slice(start, start + _ROWS)
        window = Window(contrast[rows].copy(), votes[rows].copy())
        window.votes[:_UNJUDGED_ROWS] = window.votes[-_UNJUDGED_ROWS:] = 0
        if window.votes.any():
            yield window, logits[rows]
        start += _ROWS - 2 * _UNJUDGED_ROWS
