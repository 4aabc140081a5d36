"""What an engineer decided about each defect. Decisions have a table of their own, which no analysis clears."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property

import msgspec
from msgspec.structs import replace

from pipeline.register.records import Defect, Row, Undrawn
from pipeline.register.result import Result
from pipeline.review.records import Decision, Judgement, Sighting, fingerprint
from pipeline.track.survey import Survey

_GAUGED_SHARE = 2 / 3
_TABLE = "CREATE TABLE IF NOT EXISTS decisions (fingerprint TEXT PRIMARY KEY, decision TEXT NOT NULL)"


def reviewed_rows(result: Result) -> Iterator[Row]:
    """The register by chainage, with each decision applied. It holds only the defects that one may be about."""
    decisions = _stored(result)
    review = Review(result, _concerned(result, decisions)) if decisions else None
    for each in result.read_as(Undrawn):
        at = review.index.get(each.row.id) if review else None
        yield review.defects[at].row if review and at is not None else each.row


class Review:
    """`proposed` is the register as the model made it, and `defects` the same rows with the decisions applied.

    By default that is the whole register.
    """

    def __init__(self, result: Result, proposed: list[Defect] | None = None) -> None:
        self._result = result
        self.proposed = list(result.defects()) if proposed is None else proposed
        self.defects = list(self.proposed)
        self.index = {defect.row.id: at for at, defect in enumerate(self.proposed)}
        self._decisions = {decision.fingerprint: decision for decision in _stored(result)}  # the oldest first
        self._about: defaultdict[int, list[str]] = defaultdict(list)
        if self._decisions:
            self._match()

    def judgement(self, at: int) -> Judgement:
        """Where two decided rows have become one, nothing that either said is lost, and the worse view holds."""
        said = [each.judgement for each in self._standing_on(at)]
        reviews = {each.review for each in said}
        return Judgement(
            "confirmed" if "confirmed" in reviews else "rejected" if "rejected" in reviews else None,
            next((each.kind for each in reversed(said) if each.kind), None),
            max((each.gauged_mm for each in said if each.gauged_mm), default=None),
            "; ".join(dict.fromkeys(each.note for each in said if each.note)) or None,
        )

    def standing(self) -> list[Decision]:
        """Those that say something, and that no later one amends."""
        return [each for each in _standing(list(self._decisions.values())) if each.judgement != Judgement()]

    def unmatched(self) -> list[Decision]:
        """Those that fit no row now. They are kept, and apply again if a later analysis finds the thing."""
        matched = {name for names in self._about.values() for name in names}
        return [decision for decision in self.standing() if decision.fingerprint not in matched]

    def decide(self, at: int, judgement: Judgement, sightings: list[Sighting]) -> None:
        defect, name = self.proposed[at], fingerprint(self.proposed[at])
        earlier = {old for each in self._about[at] for old in (each, *self._decisions[each].replaces)} - {name}
        over_mm = self._gauged_over_mm(at) if judgement.gauged_mm == self.judgement(at).gauged_mm else None
        decision = Decision(name, judgement, defect.row, sightings, sorted(earlier), datetime.now(UTC), over_mm)
        database = self._result.database
        database.execute("PRAGMA synchronous = FULL")  # unlike an observation, it can't be made again
        with database:
            database.execute(_TABLE)
            database.execute("REPLACE INTO decisions VALUES (?, ?)", (name, msgspec.json.encode(decision).decode()))
        self._decisions.pop(name, None)
        self._decisions[name] = decision
        self._about[at] = [*(each for each in self._about[at] if each != name), name]
        self._apply(at)

    @cached_property
    def survey(self) -> Survey:
        return self._result.survey()

    def _match(self) -> None:
        from pipeline.review.matching import Matcher  # SciPy is slow to import, and most results have no decision

        matcher = Matcher(self.proposed, self.survey)
        for name, decision in self._decisions.items():
            same = self.index.get(decision.row.id)
            unchanged = same is not None and fingerprint(self.proposed[same]) == name
            for at in [same] if same is not None and unchanged else matcher.rows(decision):
                self._about[at].append(name)
        for at in self._about:
            self._apply(at)

    def _apply(self, at: int) -> None:
        defect, said = self.proposed[at], self.judgement(at)
        row = replace(defect.row, review=said.review, kind=said.kind or defect.row.kind, review_note=said.note)
        if row.kind != "crack":
            row = replace(row, width_mm=None, width_max_mm=None, width_low_mm=None, width_high_mm=None, grade=None)
        elif said.gauged_mm:
            row = self._gauged(at, row, said.gauged_mm)
        if row.kind == "crack" != defect.row.kind:
            row = replace(row, length_mm=None)  # it has only a box
        self.defects[at] = replace(defect, row=row)

    def _gauged(self, at: int, row: Row, gauged_mm: float) -> Row:
        """A hairline that was gauged says nothing of a wide crack that it has since been joined to."""
        if gauged_mm < (row.width_mm or 0) and self._gauged_over_mm(at) < _GAUGED_SHARE * (row.length_mm or 0):
            notes = [*(row.review_note or "").split("; "), f"a part was gauged at {gauged_mm:g} mm"]
            return replace(row, review_note="; ".join(filter(None, dict.fromkeys(notes))))
        return replace(row, gauged_mm=gauged_mm, grade=self.survey.manifest.grades.of(gauged_mm))

    def _gauged_over_mm(self, at: int) -> float:
        gauged = (each for each in self._standing_on(at) if each.judgement.gauged_mm)
        return sum(each.gauged_over_mm or each.row.length_mm or 0 for each in gauged)

    def _standing_on(self, at: int) -> list[Decision]:
        return _standing([self._decisions[name] for name in self._about.get(at, ())])


def _concerned(result: Result, decisions: list[Decision]) -> list[Defect]:
    from pipeline.review.matching import spans_m

    names, (starts_m, ends_m) = {each.row.id for each in decisions}, spans_m(decisions, result.survey())
    return [
        each
        for each in result.defects()
        if each.row.id in names
        or bisect_right(starts_m, each.row.chainage_end_m) > bisect_left(ends_m, each.row.chainage_start_m)
    ]


def _stored(result: Result) -> list[Decision]:
    if not result.database.execute("SELECT 1 FROM sqlite_master WHERE name = 'decisions'").fetchone():
        return []
    decode = msgspec.json.Decoder(Decision).decode
    return [decode(text) for (text,) in result.database.execute("SELECT decision FROM decisions ORDER BY rowid")]


def _standing(oldest_first: Sequence[Decision]) -> list[Decision]:
    amended, standing = set[str](), []
    for decision in reversed(oldest_first):
        if decision.fingerprint not in amended:
            standing.append(decision)
        amended.update(decision.replaces)
    return standing[::-1]
