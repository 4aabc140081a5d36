from msgspec.structs import replace

from pipeline.register.files import write_rows
from tests.command import rows
from tests.painted import painted_result


def test_a_note_that_looks_like_a_formula_stays_text(tmp_path):
    (defect,) = painted_result(tmp_path, lines=[[(100.2, 0.3), (100.6, 0.9)]]).defects()
    notes = ["=1+1", "-wet", "wet, 裂缝", None]
    write_rows(tmp_path / "rows.csv", [replace(defect, row=replace(defect.row, review_note=each)) for each in notes])
    assert [row["review_note"] for row in rows(tmp_path / "rows.csv")] == ["'=1+1", "'-wet", "wet, 裂缝", ""]
