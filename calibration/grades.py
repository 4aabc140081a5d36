"""A grading profile: the names that an owner gives to cracks of each width."""

from bisect import bisect_right
from itertools import pairwise
from pathlib import Path

from calibration.settings import Positive, Settings, convert, read_toml


class Grades(Settings, frozen=True):
    """A width at a break takes the grade above it. `severe_from` is the mildest grade that counts as severe."""

    source: str = "Generic breaks, from no standard"
    breaks_mm: tuple[Positive, ...] = (0.2, 0.5, 1.0, 2.0)
    names: tuple[str, ...] = ("1", "2", "3", "4", "5")
    severe_from: str = "4"

    def __post_init__(self) -> None:
        if any(finer >= wider for finer, wider in pairwise(self.breaks_mm)):
            raise ValueError("breaks_mm must increase from each to the next")
        if len(self.names) != len(self.breaks_mm) + 1:
            raise ValueError(
                f"{len(self.breaks_mm)} breaks need {len(self.breaks_mm) + 1} names, not {len(self.names)}"
            )
        if len(set(self.names)) < len(self.names) or not all(name.strip() for name in self.names):
            raise ValueError("each grade needs a name of its own in names")
        if self.severe_from not in self.names:
            raise ValueError(f"severe_from is {self.severe_from!r}, which is none of {', '.join(self.names)}")

    def of(self, width_mm: float) -> str:
        return self.names[bisect_right(self.breaks_mm, width_mm)]

    def is_severe(self, grade: str | None) -> bool:
        return grade in self.names[self.names.index(self.severe_from) :]


class _AsTyped(Settings, frozen=True):
    """A file takes nothing from the generic profile, which its owner's rules have nothing to do with."""

    source: str
    breaks_mm: tuple[Positive, ...]
    names: tuple[str | int, ...]
    severe_from: str | int


def load_grades(path: Path) -> Grades:
    typed = convert(table := read_toml(path), _AsTyped, path)
    names = {"names": [str(name) for name in typed.names], "severe_from": str(typed.severe_from)}
    return convert(table | names, Grades, path)
