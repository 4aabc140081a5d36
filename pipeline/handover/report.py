"""Writes the hand-over."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from pipeline.handover.checksums import publishing
from pipeline.handover.csv_files import write_csv
from pipeline.handover.document import write_document
from pipeline.handover.dossier import Dossier
from pipeline.handover.drawing import write_drawing
from pipeline.handover.photographs import take
from pipeline.handover.workbook import write_workbook
from pipeline.register.records import Row


def write_report(folder: Path, dossier: Dossier, pictures: int, advance: Callable[[], None]) -> list[str]:
    """`advance` is called as each picture is made. Returns warnings of what was left out."""
    # Decoding and typesetting release the interpreter, so the files that need only Python are written meanwhile.
    with publishing(folder) as draft, ThreadPoolExecutor(1) as beside:
        drawn = beside.submit(_write_plain_files, draft, dossier)
        photographs = take(dossier, pictures, advance)
        tabled = beside.submit(write_workbook, draft / "register.xlsx", dossier, photographs)
        warnings = write_document(draft / "report.pdf", dossier, photographs)
        drawn.result()
        tabled.result()
    return photographs.caution + warnings


def _write_plain_files(folder: Path, dossier: Dossier) -> None:
    rows = [msgspec.structs.astuple(defect.row) for defect in dossier.register]
    write_csv(folder / "register.csv", Row.__struct_fields__, rows)
    write_drawing(folder / "map.dxf", dossier)
    (folder / "coverage.json").write_bytes(msgspec.json.format(msgspec.json.encode(dossier.coverage)) + b"\n")
