"""Scores for crack masks. The headline is on centrelines, because labels are 1 to 17 px wide whatever the crack."""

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

Mask = NDArray[np.bool_]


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

    def __add__(self, other: Counts) -> Counts:
        mine, theirs = msgspec.structs.astuple(self), msgspec.structs.astuple(other)
        return Counts(*(a + b for a, b in zip(mine, theirs, strict=True)))

    def scores(self) -> dict[str, float]:
        """A set with no cracks has only `false_line`: unmatched centreline pixels for each megapixel."""
        false_line = {"false_line": round((self.predicted_line - self.predicted_line_matched) / self.pixels * 1e6, 1)}
        if not self.true_line:
            return false_line
        precision = self.predicted_line_matched / max(self.predicted_line, 1)
        recall = self.true_line_matched / self.true_line
        either = self.predicted_area + self.true_area - self.shared_area
        shares = {
            "line_f1": 2 * precision * recall / (precision + recall or 1),
            "line_precision": precision,
            "line_recall": recall,
            # The DTA-Unet paper's five. What it calls MeanIoU is the pooled IoU of the crack class.
            "pixel_f1": 2 * self.shared_area / (self.predicted_area + self.true_area),
            "precision": self.shared_area / max(self.predicted_area, 1),
            "recall": self.shared_area / self.true_area,
            "iou": self.shared_area / either,
            "accuracy": 1 - (either - self.shared_area) / self.pixels,
        }
        return {name: round(share, 3) for name, share in shares.items()} | false_line


class Judged:
    """One prediction against its label: the centreline that was `right`, `false` and `missed`."""

    def __init__(self, predicted: Mask, true: Mask) -> None:
        predicted_line, true_line = skeletonise(predicted), skeletonise(true)
        self.right = predicted_line & _near(true_line)
        self.false = predicted_line & ~self.right
        self.missed = true_line & ~_near(predicted_line)
        regions = (predicted_line, self.right, true_line, true_line & ~self.missed, predicted, true, predicted & true)
        self.counts = Counts(true.size, *(int(np.count_nonzero(region)) for region in regions))


def evaluate(
    mask_of: Callable[[Grey], Grey],
    examples: Iterable[Example],
    on_image: Callable[[Example, Grey, Judged], None] = lambda *_: None,
) -> dict[str, float]:
    total = Counts()
    for example in examples:
        image, true = example.read()
        judged = Judged(mask_of(image) > 0, true)
        total += judged.counts
        on_image(example, image, judged)
    return total.scores()


def _near(line: Mask) -> Mask:
    return np.asarray(cv2.dilate(line.view(np.uint8), _DISC), np.bool_)
