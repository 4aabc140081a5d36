"""How well the widths and lengths of a register's cracks agree with the true ones."""

import math
from collections.abc import Sequence
from statistics import median
from typing import Protocol

import msgspec

FINEST_MM, WIDEST_MM = 0.2, 3.0


class Sized(Protocol):
    @property
    def length_mm(self) -> float | None: ...
    @property
    def width_mm(self) -> float | None: ...


class Measured(Sized, Protocol):
    @property
    def width_low_mm(self) -> float | None: ...
    @property
    def width_high_mm(self) -> float | None: ...


class Accuracy(msgspec.Struct, frozen=True):
    """Errors are medians. A crack that was given no width counts as an endless error, outside its interval.

    `width_of_allowed` is the error over 0.05 mm or a tenth of the width, whichever is larger, and `span_of_allowed`
    is the interval's span over 0.2 mm or half of the width.
    """

    cracks: int
    width_error_mm: float
    width_of_allowed: float
    in_interval: float
    span_of_allowed: float
    length_error: float
    lengths_within_5: float

    def __str__(self) -> str:
        return (
            f"Of {self.cracks} cracks {FINEST_MM} to {WIDEST_MM} mm wide, the median is {self.width_error_mm:.2f} mm "
            f"out in width and {self.length_error:.1%} in length. The 90% interval holds {self.in_interval:.0%}."
        )


def accuracy(pairs: Sequence[tuple[Sized, Measured]]) -> Accuracy | None:
    """Each pair is a true crack and its measurement. Only those from FINEST_MM to WIDEST_MM count."""
    scores = []
    for true, found in pairs:
        if true.width_mm and true.length_mm and FINEST_MM <= true.width_mm <= WIDEST_MM:
            error_mm = abs((found.width_mm or math.inf) - true.width_mm)
            low_mm, high_mm = found.width_low_mm or 0, found.width_high_mm or math.inf
            scores.append(
                (
                    error_mm,
                    error_mm / max(0.05, true.width_mm / 10),
                    low_mm <= true.width_mm <= high_mm < math.inf,
                    (high_mm - low_mm) / max(0.2, true.width_mm / 2),
                    abs((found.length_mm or 0) / true.length_mm - 1),
                )
            )
    if not scores:
        return None
    errors_mm, errors, held, spans, lengths = zip(*scores, strict=True)
    count, close = len(scores), sum(error <= 0.05 for error in lengths)
    return Accuracy(
        count, median(errors_mm), median(errors), sum(held) / count, median(spans), median(lengths), close / count
    )
