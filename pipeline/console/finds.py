"""Follows the register's revisions: its newest rows, and each severe crack once."""

from calibration.grades import Grades
from calibration.tunnel import clock_face
from pipeline.console.status import Find
from pipeline.register.records import Defect, Revised, Row
from pipeline.review.records import is_traced

_NEWEST = 12
_MOST_RETIRED = 64
_CLOSE_UP_M = 0.2
_GROWTH_M = 0.05


class Finds:
    """One thread revises. Others may read `newest`, which is never changed in place, and look up in `severe`.

    Its defects are an entry's brief ones.
    """

    def __init__(self, grades: Grades) -> None:
        self.newest: dict[str, Defect] = {}
        self.severe: dict[str, Defect] = {}  # as each is now, by the ID that it had when first found severe
        self._grades = grades
        self._firsts: dict[str, tuple[str, ...]] = {}  # those IDs, by the one that the crack has now
        self._retired: dict[str, Row] = {}  # the latest severe ones whose rows have gone

    def revise(self, revised: Revised) -> list[Row]:
        """Returns the cracks that are severe for the first time."""
        gone = set(revised.retired)
        newest = {name: defect for name, defect in self.newest.items() if not (revised.whole or name in gone)}
        newest |= {
            each.brief.row.id: each.brief for each in revised.entries if each.is_fresh or each.brief.row.id in newest
        }
        self.newest = dict(list(newest.items())[-_NEWEST:])
        self._retired |= {
            name: self.severe[self._firsts[name][0]].row for name in revised.retired if name in self._firsts
        }
        severe = (each.brief for each in revised.entries if self._grades.is_severe(each.brief.row.grade))
        fresh = [defect.row for defect in severe if self._follow(defect)]
        self._retired = dict(list(self._retired.items())[-_MOST_RETIRED:])
        return fresh

    def _follow(self, defect: Defect) -> bool:
        """Whether it is new. A crack takes another ID when it joins one that an earlier frame showed."""
        row = defect.row
        self._retired.pop(row.id, None)
        firsts = self._firsts.get(row.id, ())
        for name in [name for name, was in self._retired.items() if _holds(row, was)]:
            del self._retired[name]
            firsts += self._firsts.pop(name)
        self._firsts[row.id] = firsts or (row.id,)
        self.severe.update(dict.fromkeys(self._firsts[row.id], defect))
        return not firsts


def _holds(now: Row, was: Row) -> bool:
    along = now.chainage_start_m - _GROWTH_M <= was.chainage_start_m <= now.chainage_end_m
    return along and now.round_start_m - _GROWTH_M <= was.round_start_m <= now.round_end_m


def close_up(defect: Defect) -> Find:
    """A fine crack shows only near full size, so that is of the middle of its longest line."""
    row = defect.row
    if is_traced(row):
        line = max(defect.lines, key=len)
        (a, b), (c, d) = line[(len(line) - 1) // 2], line[len(line) // 2]
        return Find(row, (a + c) / 2, (b + d) / 2, _CLOSE_UP_M)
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
