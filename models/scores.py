"""Scores on centrelines, because labels are 1 to 17 px wide whatever the crack."""

from collections.abc import Callable, Iterable

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.datasets import Example
from models.images import Grey
from models.skeleton import skeletonise

TOLERANCE_PX = 4
_DISC = (np.hypot(*np.mgrid[(slice(-TOLERANCE_PX, TOLERANCE_PX + 1),) * 2]) <= TOLERANCE_PX).astype(np.uint8)


class Counts(msgspec.Struct, frozen=True):
    """Pixel counts, which pool over a set by adding."""

    pixels: int = 0
    predicted_line: int = 0
    predicted_line_matched: int = 0
    true_line: int = 0
    true_line_matched: int = 0
    predicted_area: int = 0
    true_area: int = 0
    shared_area: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        mine, theirs = msgspec.structs.astuple(self), msgspec.structs.astuple(other)
        return Counts(*(a + b for a, b in zip(mine, theirs, strict=True)))

    def scores(self) -> dict[str, float]:
        """A set with no cracks has only `false_line`: unmatched centreline pixels for each megapixel."""
        false_line = (self.predicted_line - self.predicted_line_matched) / self.pixels * 1e6
        scores = {"false_line": round(false_line, 1)}
        if self.true_line:
            precision = self.predicted_line_matched / max(self.predicted_line, 1)
            recall = self.true_line_matched / self.true_line
            scores |= {
                "line_f1": round(2 * precision * recall / (precision + recall or 1), 3),
                "line_precision": round(precision, 3),
                "line_recall": round(recall, 3),
                "pixel_f1": round(2 * self.shared_area / (self.predicted_area + self.true_area), 3),
            }
        return scores


def count(predicted: NDArray[np.bool_], true: NDArray[np.bool_]) -> Counts:
    predicted_line, true_line = skeletonise(predicted), skeletonise(true)
    regions = (
        predicted_line,
        predicted_line & _near(true_line),
        true_line,
        true_line & _near(predicted_line),
        predicted,
        true,
        predicted & true,
    )
    return Counts(true.size, *(int(np.count_nonzero(region)) for region in regions))


def evaluate(
    mask_of: Callable[[Grey], Grey], examples: Iterable[Example], on_image: Callable[[], None] = lambda: None
) -> dict[str, float]:
    total = Counts()
    for example in examples:
        image, true = example.read()
        total += count(mask_of(image) > 0, true)
        on_image()
    return total.scores()


def _near(line: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.asarray(cv2.dilate(line.view(np.uint8), _DISC), np.bool_)
