"""A grading profile: the names that an owner gives to cracks of each width."""

from bisect import bisect_right
from pathlib import Path

from calibration.settings import Positive, Settings, convert, read_toml


class Grades(Settings, frozen=True):
    """A width at a break takes the grade above it. `severe_from` is the mildest grade that counts as severe."""

    source: str = "Generic breaks, from no standard"
    breaks_mm: tuple[Positive, ...] = (0.2, 0.5, 1.0, 2.0)
    names: tuple[str, ...] = ("1", "2", "3", "4", "5")
    severe_from: str = "4"

    def of(self, width_mm: float) -> str:
        return self.names[bisect_right(self.breaks_mm, width_mm)]

    def is_severe(self, grade: str | None) -> bool:
        return grade in self.names[self.names.index(self.severe_from) :]


def load_grades(path: Path) -> Grades:
    return convert(read_toml(path), Grades, path)
