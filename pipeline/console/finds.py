"""Follows the register's revisions: its newest rows, and each severe crack once."""

from calibration.grades import Grades
from calibration.tunnel import clock_face
from pipeline.console.status import Find
from pipeline.register.records import Defect, Revised, Row
from pipeline.review.records import is_traced

_NEWEST = 12
_CLOSE_UP_M = 0.2
_GROWTH_M = 0.05


class Finds:
    """One thread revises. Others may read the fields, which are replaced and never changed in place."""

    def __init__(self, grades: Grades) -> None:
        self.rows: set[str] = set()
        self.newest: dict[str, Defect] = {}
        self.severe: dict[str, Defect] = {}  # as each is now, by the ID that it had when first found severe
        self._grades = grades

    def revise(self, revision: Revised) -> list[Row]:
        """Returns the cracks that are severe for the first time."""
        known, revised = self.rows, {defect.row.id: defect for defect in revision.defects}
        self.rows = (set() if revision.whole else known.difference(revision.retired)).union(revised)
        newest = {name: revised.get(name, defect) for name, defect in self.newest.items() if name in self.rows}
        newest |= {name: defect for name, defect in revised.items() if name not in known}
        self.newest = dict(list(newest.items())[-_NEWEST:])
        if not (severe := [each for each in revision.defects if self._grades.is_severe(each.row.grade)]):
            return []
        followed, fresh = dict(self.severe), []
        for defect in severe:
            firsts = [first for first, was in followed.items() if self._same(was.row, defect.row)]
            followed |= dict.fromkeys(firsts or [defect.row.id], defect)
            fresh += [] if firsts else [defect.row]
        self.severe = followed
        return fresh

    def _same(self, was: Row, now: Row) -> bool:
        """A crack takes another ID when it joins one that an earlier frame showed."""
        return was.id == now.id or (
            was.id not in self.rows
            and now.chainage_start_m - _GROWTH_M <= was.chainage_start_m <= now.chainage_end_m
            and now.round_start_m - _GROWTH_M <= was.round_start_m <= now.round_end_m
        )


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
