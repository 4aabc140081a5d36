"""register.xlsx."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.coverage.shares import percent
from pipeline.handover.dossier import Dossier
from pipeline.handover.photographs import Photographs
from pipeline.handover.sheets import PLACE, Column, Entry, Tinted, book, number
from pipeline.register.records import Defect, Row

_FIELDS = {
    "kind": Column("Kind", 9),
    **PLACE,
    "length_mm": number("Length (mm)", 0, 9),
    "width_mm": number("Width (mm)", 2, 9),
    "width_low_mm": number("Width, low (mm)", 2),
    "width_high_mm": number("Width, high (mm)", 2),
    "width_max_mm": number("Widest (mm)", 2, 9),
    "gauged_mm": number("Gauged (mm)", 2, 10),
    "orientation": Column("Orientation", 15),
    "confidence": number("Confidence", 2, 13),
    "review": Column("Review", 11),
    "note": Column("Note", 24),
    "review_note": Column("Review note", 36),
    "chainage_start_m": number("From (m)", 3, 12),
    "chainage_end_m": number("To (m)", 3, 12),
    "chainage_error_m": number("Chainage error (m)", 2),
    "round_start_m": number("Round, from (m)", 3),
    "round_end_m": number("Round, to (m)", 3),
}
_FIELDS |= {name: Column(name, 14) for name in Row.__struct_fields__ if name not in (*_FIELDS, "id", "grade")}
_REGISTER = [Column("ID", 13), Column("Picture"), Column("Grade", 9, align="center"), *_FIELDS.values()]
_STRETCH = [PLACE["chainage_start"], PLACE["chainage_end"], number("Length (m)", 2)]
_HOLES = [
    *_STRETCH,
    *(Column(title, width) for title, width in (("State", 9), ("Camera", 14), ("Cause", 40))),
    *(number(title, 2) for title in ("Round, from (m)", "Round, to (m)", "Area (m²)")),
]
_COUNTS = [
    Column("Defect", 24),
    Column("Width", 24),
    *(number(each, 0, 14) for each in ("Found", "Confirmed", "Not reviewed")),
]


def write_workbook(path: Path, dossier: Dossier, photographs: Photographs) -> None:
    shown, write = dossier.coverage, dossier.survey.write
    title = f"Defect register, {dossier.stretch}"
    shares = f"{percent(shown.good_share)} good, {percent(shown.poor_share)} poor, {percent(shown.missed_share)} missed"
    facts = [
        *dossier.facts(),
        ("Coverage", shares),
        ("Rejected", f"{len(dossier.rejected):,}, on a sheet of their own"),
    ]
    counts: list[list[Entry]] = [
        [Tinted(group.name, group.colour), group.widths, found, confirmed, found - confirmed]
        for group, found, confirmed in dossier.counts()
    ]
    with book(path, title) as sheets:
        sheets.table("Register", _REGISTER, _register(dossier.defects, dossier, photographs))
        sheets.summary(title, facts, _COUNTS, counts, dossier.cautions + photographs.caution)
        sheets.table(
            "Run again",
            [*_STRETCH, Column("Why", 80)],
            (
                [each.chainage_start, each.chainage_end, each.end_m - each.start_m, "\n".join(each.reasons)]
                for each in shown.reruns
            ),
        )
        sheets.table(
            "Not imaged",
            _HOLES,
            (
                [
                    write(h.start_m),
                    write(h.end_m),
                    h.end_m - h.start_m,
                    h.state,
                    h.camera,
                    h.cause,
                    h.round_start_m,
                    h.round_end_m,
                    h.area_m2,
                ]
                for h in shown.holes
            ),
        )
        sheets.table(
            "Crew notes",
            [Column("Chainage", 17), Column("Note", 80)],
            ([write(each.at_m), each.text] for each in dossier.notes),
        )
        sheets.table("Rejected", _REGISTER, _register(dossier.rejected, dossier, photographs))


def _register(defects: list[Defect], dossier: Dossier, photographs: Photographs) -> Iterator[list[Entry]]:
    for row in (defect.row for defect in defects):
        grade = Tinted(row.grade, dossier.group(row).colour) if row.grade else None
        picture = photographs.close_ups.get(row.id, "left out: see Summary")
        yield [row.id, None if row.review == "rejected" else picture, grade, *(getattr(row, name) for name in _FIELDS)]
