"""One crack's width, from all of its sections."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

import msgspec

from calibration.grades import Grades
from pipeline.gauging.scaling import Reading

GAUGE_ON_SITE = "gauge on site"

_UNREAD = 0.25  # the median's rank may be out by this much of the share of a crack that couldn't be read
_NOISE = 0.82  # and by this over the root of the count of readings, nine times in ten
_LEAST_READ = 0.1


class Width(msgspec.Struct, frozen=True):
    """The median along the crack, the greatest, and the median's 90% interval, under the register's names."""

    width_mm: float
    width_max_mm: float
    width_low_mm: float
    width_high_mm: float

    def straddles(self, grades: Grades) -> bool:
        """Whether the crack may as well have another grade, so that someone must gauge it on site."""
        return grades.of(self.width_low_mm) != grades.of(self.width_high_mm)


def pooled(readings: Iterable[tuple[Reading, float]], length: float) -> Width | None:
    """Each reading comes with the length that it stands for, in the unit of the whole crack's `length`."""
    ordered = sorted(readings)
    ranks = list(accumulate(part for _, part in ordered))
    if not ranks or ranks[-1] < _LEAST_READ * length:
        return None

    def at(share: float) -> Reading:
        return ordered[bisect_left(ranks, min(share, 1) * ranks[-1])][0]

    # Darkness and blur are much the same all along a crack, so their error stays. That of sampling shrinks.
    doubt = math.hypot(_NOISE / math.sqrt(len(ranks)), _UNREAD * (1 - ranks[-1] / length))
    median, near = at(0.5), [at(share) for share in (0.3, 0.4, 0.5, 0.6, 0.7)]
    width_mm = median.width_mm
    below = math.hypot(
        _log_mean(each.low_mm / each.width_mm for each in near), math.log(at(0.5 - doubt).width_mm / width_mm)
    )
    above = math.hypot(
        _log_mean(each.high_mm / each.width_mm for each in near), math.log(at(0.5 + doubt).width_mm / width_mm)
    )
    widest_mm = max(width_mm, *(reading.held_mm for reading, _ in ordered))
    return Width(
        *(round(mm, 2) for mm in (width_mm, widest_mm, width_mm / math.exp(below), width_mm * math.exp(above)))
    )


def _log_mean(ratios: Iterable[float]) -> float:
    logs = [math.log(ratio) for ratio in ratios]
    return sum(logs) / len(logs)
