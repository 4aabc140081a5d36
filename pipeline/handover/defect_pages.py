"""What the report says of one severe defect."""

from pathlib import Path
from uuid import uuid4

import msgspec

from calibration.tunnel import clock_face
from pipeline.handover.dossier import Dossier, Group
from pipeline.handover.paper import Paper, Strip
from pipeline.handover.photographs import WHOLE_PX, Photographs, whole
from pipeline.register.records import Defect, Row

_WIDTH_MM = 164


class Page(msgspec.Struct, frozen=True):
    """`whole` and `close_up` name JPEG files. `overlay` is drawn over the first, or alone."""

    id: str
    chainage: str
    group: Group
    clock: float | None
    facts: list[tuple[str, str]]
    overlay: Strip
    whole: str | None
    close_up: str | None


def defect_page(defect: Defect, dossier: Dossier, photographs: Photographs, sheet: int, folder: Path) -> Page:
    row, window = defect.row, whole(defect, dossier.m_per_px)
    mm_per_m = _WIDTH_MM / WHOLE_PX[0] / window.m_per_px
    paper = Paper(window.low, 2 * window.centre - window.low, (mm_per_m, mm_per_m))
    paper.chainages(dossier)
    if row.id in photographs.wholes:
        paper.lines(defect.lines, "#ffd43b", 4, opacity=0.25)
    else:
        paper.lines(defect.lines, dossier.group(row).colour, 0.5)
    error = f" (± {row.chainage_error_m:.2f} m)" if row.chainage_error_m else ""
    facts = {
        "Chainage": f"{row.chainage_start} to {row.chainage_end}{error}",
        "Position": where(row),
        "Map sheet": str(sheet),
        "Length": row.length_mm and f"{row.length_mm:,} mm, {row.orientation}",
        "Width": row.width_mm and f"{row.width_mm:.2f} mm" + _interval(row),
        "Widest": row.width_max_mm and f"{row.width_max_mm:.2f} mm",
        "Gauged": row.gauged_mm and f"{row.gauged_mm:.2f} mm, which sets the grade",
        "Confidence": row.confidence and f"{row.confidence:.2f}",
        "Note": row.note,
        "Review": row.review or "not reviewed",
        "Review note": row.review_note,
    }
    files = [_saved(pictures.get(row.id), folder) for pictures in (photographs.wholes, photographs.close_ups)]
    known = [(label, str(value)) for label, value in facts.items() if value]
    return Page(row.id, row.chainage_start, dossier.group(row), row.clock, known, paper.strip(), *files)


def where(row: Row) -> str:
    ring = "" if row.ring is None else f"ring {row.ring}, "
    return ring + (f"{row.round_start_m:.2f} m round" if row.clock is None else f"clock {clock_face(row.clock)}")


def width(row: Row) -> str:
    return f"{row.gauged_mm:.2f} mm, gauged" if row.gauged_mm else f"{row.width_mm:.2f} mm" if row.width_mm else ""


def _interval(row: Row) -> str:
    if row.width_low_mm is None or row.width_high_mm is None:
        return ""
    return f" (90% interval {row.width_low_mm:.2f} to {row.width_high_mm:.2f})"


def _saved(jpeg: bytes | None, folder: Path) -> str | None:
    if jpeg is None:
        return None
    (path := folder / f"{uuid4().hex}.jpg").write_bytes(jpeg)
    return path.name
