"""A result as the page reads and reviews it. One thread uses it, as SQLite asks."""

import unicodedata
from functools import cached_property
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import astuple, replace

from calibration.chainage import read_number
from calibration.errors import InputError
from calibration.grades import Grades
from pipeline.console.finds import close_up
from pipeline.console.status import Find, Text
from pipeline.mosaic import Mosaic, axes
from pipeline.register.files import write_rows
from pipeline.register.records import Line, Row
from pipeline.register.result import Result
from pipeline.review.decisions import Review
from pipeline.review.records import WIDEST_MM, Decision, Judgement

_MOST_LINES, _MOST_RINGS = 600, 400


class Register(msgspec.Struct, frozen=True):
    """Rows are lists in the order of `columns`, which halves their size. `gone` are decisions that fit no row."""

    revision: int
    columns: tuple[str, ...]
    rows: list[tuple[object, ...]]
    gone: list[tuple[object, ...]]
    grades: Grades


class Extent(msgspec.Struct, frozen=True):
    low: list[float]
    high: list[float]
    m_per_px: float
    rough_m_per_px: float
    clock: list[axes.Tick]
    ticks: list[axes.Tick]


class Window(msgspec.Struct, frozen=True):
    ticks: list[axes.Tick]
    rings: list[axes.Ring]
    lines: dict[str, list[Line]]


class Ruling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A change to the judgement of the row that the page shows at that place. `gauged` is a width as it was typed."""

    id: str
    chainage_start_m: float
    round_start_m: float
    changes: dict[str, object] = {}
    gauged: Text | None = None


class Ruled(msgspec.Struct, frozen=True):
    row: Row
    before: Judgement


class Desk:
    def __init__(self, folder: Path) -> None:
        self._result = Result.open(folder)
        self._mosaic: Mosaic | None = None
        self._mosaic_facts: list[str | None] = []
        self._review_at, self._rulings = self.data_version(), 0

    def revision(self) -> int:
        """It rises with `data_version`, and by one with each ruling, which may be another page's."""
        return self.data_version() + self._rulings

    def data_version(self) -> int:
        """It changes when anything else writes to the result."""
        return int(self._result.database.execute("PRAGMA data_version").fetchone()[0])

    def mosaic(self) -> Mosaic:
        """While an analysis goes on, frames are added to it. After a new one or a relocation it is made again."""
        facts = [self._result.fact(name) for name in ("corrections", "track", "summary")]
        if self._mosaic is None or facts != self._mosaic_facts:
            self._mosaic, self._mosaic_facts = Mosaic(self._result), facts
        self._mosaic.footprints.catch_up(self._result)
        return self._mosaic

    def register(self) -> Register:
        review = self._fresh_review()
        rows = [astuple(defect.row) for defect in review.defects]
        gone = [astuple(self._where_now(decision)) for decision in review.unmatched()]
        return Register(
            self._review_at + self._rulings, Row.__struct_fields__, rows, gone, review.survey.manifest.grades
        )

    def extent(self) -> Extent:
        mosaic = self.mosaic()
        survey, (low, high) = mosaic.footprints.survey, mosaic.footprints.bounds.tolist()
        ticks = axes.chainage_ticks(survey, low[0], high[0], (high[0] - low[0]) / 8)
        clock = axes.clock_ticks(survey, low[1], high[1], minutes=5)
        return Extent(low, high, mosaic.m_per_px, mosaic.rough_m_per_px, clock, ticks)

    def window(self, start_m: float, end_m: float, ticks: int) -> Window:
        """Where there are too many defects to draw whole, the page draws dots."""
        survey = self._review.survey
        near = [d for d in self._review.proposed if d.row.chainage_start_m < end_m and d.row.chainage_end_m > start_m]
        lines = {defect.row.id: defect.lines for defect in near} if len(near) <= _MOST_LINES else {}
        along = axes.chainage_ticks(survey, start_m, end_m, (end_m - start_m) / ticks)
        return Window(along, axes.rings(survey, start_m, end_m, _MOST_RINGS), lines)

    def detail(self, name: str) -> Find:
        review = self._review
        if (at := review.index.get(name)) is None:
            raise InputError(f"The register has changed, and has no {name}. Reload it.")
        return close_up(review.proposed[at])

    def rule(self, ruling: Ruling) -> Ruled:
        from pipeline.review.anchoring import sightings  # SciPy, which a page that only watches never needs

        review = self._fresh_review()
        at = review.index.get(ruling.id)
        row = None if at is None else review.proposed[at].row
        if at is None or not row or (row.chainage_start_m, row.round_start_m) != astuple(ruling)[1:3]:
            raise InputError(f"{ruling.id} has changed since the page was loaded, so nothing was saved. Reload it.")
        before = review.judgement(at)
        changes = ruling.changes | ({} if ruling.gauged is None else {"gauged_mm": _width_mm(ruling.gauged)})
        judgement = msgspec.convert(msgspec.structs.asdict(before) | changes, Judgement)
        judgement = replace(judgement, kind=None) if judgement.kind == row.kind else judgement
        if ruling.gauged and judgement.gauged_mm and (judgement.kind or row.kind) != "crack":
            raise InputError("Only a crack has a width. Make it a crack first.")
        review.decide(at, judgement, sightings(review.proposed[at], self._result, self.mosaic().footprints))
        self._rulings += 1
        # Under another name first, because a job may be writing register.csv at this moment.
        write_rows(written := self._result.folder / ".reviewed.csv", review.defects)
        written.replace(self._result.folder / "register.csv")
        return Ruled(review.defects[at].row, before)

    def export(self) -> str:
        from pipeline.review.labelling import export_labels

        folders = (self._result.folder / ("labels" if number == 1 else f"labels-{number}") for number in count(1))
        out = next(folder for folder in folders if not folder.exists())
        return f"{export_labels(self._result, out)} are in {out}."

    @cached_property
    def _review(self) -> Review:
        return Review(self._result)

    def _fresh_review(self) -> Review:
        if (version := self.data_version()) != self._review_at:
            self._review, self._review_at = Review(self._result), version
        return self._review

    def _where_now(self, decision: Decision) -> Row:
        survey, said = self._review.survey, decision.judgement
        row = replace(decision.row, id=f"was {decision.row.id}", kind=said.kind or decision.row.kind)
        row = replace(row, review=said.review, gauged_mm=said.gauged_mm, review_note=said.note)
        if not (lines := decision.placed(survey)):
            return row
        (start_m, left_m), (end_m, right_m) = (
            pick(np.concatenate(lines), axis=0).tolist() for pick in (np.min, np.max)
        )
        row = replace(row, chainage_start=survey.write(start_m), chainage_start_m=start_m, round_start_m=left_m)
        return replace(row, chainage_end=survey.write(end_m), chainage_end_m=end_m, round_end_m=right_m)


def _width_mm(typed: str) -> float | None:
    if not (number := unicodedata.normalize("NFKC", typed).strip().casefold().removesuffix("mm")):
        return None
    if not 0 < (width_mm := read_number(number, decimal_comma=True)) <= WIDEST_MM:
        raise InputError(f"A gauged width is in millimetres, above 0 and up to {WIDEST_MM}.")
    return width_mm
