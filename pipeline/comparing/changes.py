"""The comparison of two surveys: one row for each physical defect that either has."""

import msgspec
import numpy as np

from calibration.errors import InputError
from pipeline.comparing.aligning import MOST_SHIFT_M, align
from pipeline.comparing.classing import Class, Side, judge
from pipeline.comparing.pairing import Pairing, Placed, pair
from pipeline.comparing.shapes import Register
from pipeline.handover.dossier import Dossier, width_mm
from pipeline.register.records import Row

_FEW_ANCHORS = 3


class Change(msgspec.Struct, frozen=True):
    """The fields are changes.csv's columns. Positions are the new survey's, and an ID column may hold several."""

    change: Class
    kind: str
    old_id: str | None
    new_id: str | None
    chainage_start: str
    chainage_end: str
    chainage_start_m: float
    chainage_end_m: float
    ring: int | None
    clock: float | None
    old_length_mm: int | None
    new_length_mm: int | None
    old_width_mm: float | None
    new_width_mm: float | None
    old_grade: str | None
    new_grade: str | None
    note: str | None


class Comparison:
    def __init__(self, old: Dossier, new: Dossier, guess_m: float) -> None:
        if bool(old.survey.manifest.mm_per_px) != bool(new.survey.manifest.mm_per_px):
            raise InputError("One survey is of flat images, which have no crown to align by. Compare two of one kind.")
        self.old, self.new = Side("old", old), Side("new", new)
        before, after = (
            Register(side.dossier.defects, side.dossier.proposed_kinds, side.turn_m) for side in (self.old, self.new)
        )
        self.alignment = align(before, after, guess_m)
        start_m, end_m = (
            m + self.alignment.to_new(np.array([m, 0]))[0] for m in (old.coverage.start_m, old.coverage.end_m)
        )
        if start_m >= new.coverage.end_m or end_m <= new.coverage.start_m:
            raise InputError(
                f"The surveys share no stretch: the old is {old.stretch} and the new {new.stretch}. "
                "If they should, correct one with `relocate`, or give --shift."
            )
        self.pairings = sorted(pair(before, after, self.alignment), key=lambda each: _extent(each)[0])

    def change(self, pairing: Pairing) -> Change:
        verdict, survey = judge(pairing, self.old, self.new), self.new.dossier.survey
        row, (start_m, end_m) = longest(pairing.new or pairing.old).shape.row, _extent(pairing)
        old, new = _together(pairing.old), _together(pairing.new)
        return Change(
            change=verdict.change,
            kind=row.kind,
            old_id=old.id if old else None,
            new_id=new.id if new else None,
            chainage_start=survey.write(start_m),
            chainage_end=survey.write(end_m),
            chainage_start_m=start_m,
            chainage_end_m=end_m,
            ring=survey.ring((start_m + end_m) / 2),
            clock=row.clock,
            old_length_mm=old.length_mm if old else None,
            new_length_mm=new.length_mm if new else None,
            old_width_mm=width_mm(old) if old else None,
            new_width_mm=width_mm(new) if new else None,
            old_grade=old.grade if old else None,
            new_grade=new.grade if new else None,
            note=verdict.reason or None,
        )

    def cautions(self) -> list[str]:
        old, new, anchors = self.old.dossier, self.new.dossier, self.alignment.anchors
        cautions = [
            f"The {side.name} survey: {text}" for side in (self.old, self.new) for text in side.dossier.cautions
        ]
        if not anchors:
            cautions.append(
                f"The surveys could not be aligned: they have no defects in common within {MOST_SHIFT_M:g} m. "
                "Their chainages were taken as they are, so check that they are of one tunnel, and see --shift."
            )
        elif anchors < _FEW_ANCHORS:
            cautions.append("The alignment rests on very few defects. Check it against the pictures.")
        before, after = (each.survey.manifest.start.notation.prefix for each in (old, new))
        if before and after and before != after:
            cautions.append(f"The chainages begin {before} and {after}. Check that they are of one track.")
        if old.survey.manifest.created > new.survey.manifest.created and old.survey.manifest.origin == "vehicle":
            cautions.append("The old survey was recorded after the new one. Check their order.")
        return cautions


def longest(rows: list[Placed]) -> Placed:
    return max(rows, key=lambda each: each.shape.row.length_mm or 0)


def _extent(pairing: Pairing) -> tuple[float, float]:
    ends = [
        end[0] + (0 if pairing.new else each.shift_m[0])
        for each in pairing.new or pairing.old
        for end in (each.shape.low, each.shape.high)
    ]
    return round(float(min(ends)), 3), round(float(max(ends)), 3)


def _together(placed: list[Placed]) -> Row | None:
    """The longest row, with the IDs and the length of them all."""
    rows = [each.shape.row for each in placed]
    names, length_mm = " ".join(row.id for row in rows), sum(row.length_mm or 0 for row in rows) or None
    return msgspec.structs.replace(longest(placed).shape.row, id=names, length_mm=length_mm) if rows else None
