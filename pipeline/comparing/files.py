"""What `compare` writes."""

from collections import Counter
from pathlib import Path

import msgspec
import numpy as np

from pipeline.comparing.changes import Change, Comparison, longest
from pipeline.comparing.classing import Class
from pipeline.handover.checksums import publishing
from pipeline.handover.csv_files import write_csv
from pipeline.handover.photographs import Window, close_up, develop
from pipeline.handover.sheets import PLACE, Column, Entry, Tinted, book, number
from pipeline.mosaic import Mosaic

CLASSES: dict[Class, tuple[str, str]] = {
    "new": ("#e03131", "The old survey imaged that lining well, and it was not there."),
    "grown": ("#e8590c", "Longer, wider or larger by more than the two surveys' error."),
    "not found": (
        "#1c7ed6",
        "The new survey imaged that lining well, and it is not there. See whether it was repaired.",
    ),
    "not imaged": ("#495057", "One survey did not image enough of it. Nothing is known: it may still be there."),
    "unchanged": ("#4c9f70", "No growth beyond the two surveys' error."),
}

_FIELDS = {
    "kind": Column("Kind", 10),
    **PLACE,
    "note": Column("Note", 44),
    "old_length_mm": number("Old length (mm)", 0, 12),
    "new_length_mm": number("New length (mm)", 0, 12),
    "old_width_mm": number("Old width (mm)", 2, 12),
    "new_width_mm": number("New width (mm)", 2, 12),
    "old_grade": Column("Old grade", 9, align="center"),
    "new_grade": Column("New grade", 9, align="center"),
    "old_id": Column("Old ID", 14),
    "new_id": Column("New ID", 14),
}
_COLUMNS = [Column("Change", 13, align="center"), Column("Old picture"), Column("New picture"), *_FIELDS.values()]


class Outcome(msgspec.Struct, frozen=True):
    """comparison.json. The shift is what was added to the old survey's chainage."""

    old_run: str
    new_run: str
    counts: dict[Class, int]
    anchors: int
    shift_m: float
    shift_low_m: float
    shift_high_m: float
    cautions: list[str]

    @property
    def shift(self) -> str:
        return f"{self.shift_m:+.3f} m ({self.shift_low_m:+.3f} to {self.shift_high_m:+.3f}), by {self.anchors} defects"


def write_changes(folder: Path, comparison: Comparison, changes: list[Change], pictures: int) -> Outcome:
    counted, sides = Counter(each.change for each in changes), (comparison.old, comparison.new)
    order = sorted(range(len(changes)), key=lambda index: list(CLASSES).index(changes[index].change))
    cautions = comparison.cautions()
    if len(changes) > pictures:
        cautions.append(
            f"Only the first {pictures:,} rows have pictures. For all of them, give --pictures {len(changes)}."
        )
    old_run, new_run = (side.dossier.survey.manifest.id for side in sides)
    usual, low, high = np.percentile(comparison.alignment.shifts_m[:, 0], [50, 0, 100]).round(3).tolist()
    outcome = Outcome(
        old_run,
        new_run,
        {name: counted[name] for name in CLASSES},
        comparison.alignment.anchors,
        usual,
        low,
        high,
        cautions,
    )
    jpegs = _before_and_after(comparison, order[:pictures])
    rows: list[list[Entry]] = []
    for index in order:
        change = changes[index]
        tinted = Tinted(change.change, CLASSES[change.change][0])
        rows.append([tinted, *jpegs.get(index, (None, None)), *(getattr(change, name) for name in _FIELDS)])
    facts = [
        (f"{side.name.capitalize()} survey", f"{side.dossier.stretch}, run {side.dossier.survey.manifest.id}")
        for side in sides
    ]
    with publishing(folder) as draft:
        write_csv(draft / "changes.csv", Change.__struct_fields__, [msgspec.structs.astuple(each) for each in changes])
        (draft / "comparison.json").write_bytes(msgspec.json.format(msgspec.json.encode(outcome)) + b"\n")
        with book(draft / "changes.xlsx", title := "Changes between two surveys") as sheets:
            sheets.table("Changes", _COLUMNS, rows)
            sheets.summary(
                title,
                [*facts, ("Old one moved by", outcome.shift)],
                [Column("Change", 20), number("Defects", 0), Column("Meaning", 90)],
                ([Tinted(name, colour), counted[name], meaning] for name, (colour, meaning) in CLASSES.items()),
                cautions,
            )
    return outcome


def _before_and_after(comparison: Comparison, chosen: list[int]) -> dict[int, tuple[Entry, Entry]]:
    """The same lining in both, at the same scale. Of a crack that is longer, it is where the new part is."""
    mosaics = (comparison.old.mosaic, comparison.new.mosaic)
    wanted: list[tuple[Mosaic, Window]] = []
    for pairing in (comparison.pairings[index] for index in chosen):
        shown = longest(pairing.new or pairing.old)
        window = close_up(shown.shape.defect, max(mosaic.m_per_px for mosaic in mosaics))
        if pairing.old and pairing.new and shown.shape.traced:
            there = shown.shape.points + shown.shift_m
            before = np.any([each.shape.holds(there) for each in pairing.old], axis=0)
            added = shown.shape.points[comparison.old.shows(there) & ~before]
            window = msgspec.structs.replace(window, centre=added[len(added) // 2]) if len(added) > 10 else window
        moved = msgspec.structs.replace(window, centre=window.centre + shown.shift_m)
        wanted += zip(mosaics, (moved, window) if pairing.new else (window, moved), strict=True)
    jpegs = [jpeg or "no picture" for jpeg in develop(wanted, lambda: None)]
    return dict(zip(chosen, zip(jpegs[::2], jpegs[1::2], strict=True), strict=True))
