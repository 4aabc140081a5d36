"""Follows the register's revisions: its newest rows, and each severe crack once."""

from typing import NamedTuple

from calibration.grades import Grades
from calibration.tunnel import clock_face
from pipeline.console.status import Find
from pipeline.register.records import Defect, Revised, Row
from pipeline.review.records import is_traced
from rig.run.ledger import Column

FOLLOWED = 500  # the latest severe cracks are kept up to date, and an earlier one is only known by its ID

_NEWEST = 12
_STANDING = 500
_CLOSE_UP_M = 0.2
_GROWTH_M = 0.05


class _Followed(NamedTuple):
    row: Row
    firsts: list[str]


class Finds:
    """One thread revises. Any may read `newest` and `standing`, which never change in place, and look up in `severe`.

    Its defects are an entry's brief ones.
    """

    def __init__(self, grades: Grades) -> None:
        self.newest: dict[str, Defect] = {}
        self.standing: list[str] = []  # the IDs of the latest finds that still have a row
        self.severe: dict[str, Defect] = {}  # as each is now, by the ID that it had when first found severe
        self._grades = grades
        self._followed: dict[str, _Followed] = {}  # by the ID that each has now
        self._retired: set[str] = set()  # those of them whose rows have gone
        self._earlier = Column()  # by the hashes of the IDs of those that are no longer followed

    def revise(self, revised: Revised) -> list[Row]:
        """Returns the cracks that are severe for the first time."""
        gone = set(revised.retired)
        newest = {name: defect for name, defect in self.newest.items() if not (revised.whole or name in gone)}
        newest |= {
            each.brief.row.id: each.brief for each in revised.entries if each.is_fresh or each.brief.row.id in newest
        }
        self.newest = dict(list(newest.items())[-_NEWEST:])
        kept = [] if revised.whole else [name for name in self.standing if name not in gone]
        self.standing = [*(name for name in kept if name not in self.newest), *self.newest][-_STANDING:]
        self._retired |= gone & self._followed.keys()
        severe = (each.brief for each in revised.entries if self._grades.is_severe(each.brief.row.grade))
        fresh = [defect.row for defect in severe if self._follow(defect)]
        for name in list(self._followed)[:-FOLLOWED]:
            self._earlier.add(hash(name), 0)
            self._retired.discard(name)
            for first in self._followed.pop(name).firsts:
                self.severe.pop(first, None)
        return fresh

    def _follow(self, defect: Defect) -> bool:
        """Whether it is new. A crack takes another ID when it joins one that an earlier frame showed."""
        row = defect.row
        if hash(row.id) in self._earlier:
            return False
        names = {name for name in self._retired if _holds(row, self._followed[name].row)}
        names |= {row.id} & self._followed.keys()
        self._retired -= names
        firsts = [first for name in names for first in self._followed.pop(name).firsts] or [row.id]
        self._followed[row.id] = _Followed(row, firsts)
        self.severe.update(dict.fromkeys(firsts, defect))
        return not names


def _holds(now: Row, was: Row) -> bool:
    along = now.chainage_start_m - _GROWTH_M <= was.chainage_start_m <= now.chainage_end_m
    return along and now.round_start_m - _GROWTH_M <= was.round_start_m <= now.round_end_m


def close_up(defect: Defect) -> Find:
    """A fine crack shows only near full size, so that is of the middle of its longest line."""
    row = defect.row
    if is_traced(row):
        return Find(row, *defect.middle, _CLOSE_UP_M)
    along, round_m = (row.chainage_start_m + row.chainage_end_m) / 2, (row.round_start_m + row.round_end_m) / 2
    longest_m = max(row.chainage_end_m - row.chainage_start_m, row.round_end_m - row.round_start_m)
    return Find(row, along, round_m, min(max(1.6 * longest_m, _CLOSE_UP_M), 1.2))


def severe_words(row: Row) -> str:
    parts = [
        f"{row.width_mm} mm wide" if row.width_mm else "",
        f"at {row.chainage_start}",
        "" if row.ring is None else f"ring {row.ring}",
        "" if row.clock is None else f"clock {clock_face(row.clock)}",
    ]
    return f"Severe crack, grade {row.grade}: {', '.join(filter(None, parts))}."
